"""DINOv2's tokens for some photos: from memory, from the cache, or from one batch of the network."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cbirbook.features import network
from cbirbook.features.network import Sizing
from cbirbook.images import Photo
from cbirbook.retrieval.cache import Cache


class _Picture(Protocol):
    photo: Photo
    cache: Cache
    tokens: dict[object, np.ndarray]

    def pixels(self) -> np.ndarray: ...


class Tokens(NamedTuple):
    """Which tokens are wanted. The patches' take 0.4 MB a photo, so they are kept only if asked."""

    sizing: Sizing = Sizing()
    with_patches: bool = True

    def of(self, picture: _Picture) -> np.ndarray:
        """The class token, and then any patches'."""
        self.prepare([picture])
        return picture.tokens[self].astype(np.float32)

    def prepare(self, pictures: Sequence[_Picture]) -> None:
        """Leave their tokens with these pictures."""
        lacking = [picture for picture in pictures if not self._recall(picture)]
        if not lacking:
            return
        found = network.dinov2([picture.pixels() for picture in lacking], self.sizing)
        for picture, tokens in zip(lacking, found, strict=True):
            self._keep(picture, tokens)
            picture.cache.store(self.key(picture), {"tokens": picture.tokens[self]})

    def key(self, picture: _Picture) -> str | None:
        return picture.cache.key("tokens", [Tokens], picture.photo.digest, self)

    def _recall(self, picture: _Picture) -> bool:
        enough = dict.fromkeys([self, Tokens(self.sizing)])
        for kind in enough:
            if kind in picture.tokens:
                self._keep(picture, picture.tokens[kind])
                return True
        for kind in enough:
            if (entry := picture.cache.load(kind.key(picture))) is not None:
                self._keep(picture, entry["tokens"])
                return True
        return False

    def _keep(self, picture: _Picture, tokens: np.ndarray) -> None:
        wanted = tokens if self.with_patches else tokens[:1]
        picture.tokens[self] = wanted.astype(np.float16)  # half the disk
