"""Photos as a method meets them. Keypoints and tokens are cached; the rest is cheaper to redo."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from cbirbook.features import Keypoints, even_lcs, inside_frame, lbp, lcs, root, sift, soft_lbp
from cbirbook.features.keypoints import MAX_KEYPOINTS
from cbirbook.features.network import BATCH
from cbirbook.images import Photo
from cbirbook.parallel import spread_map
from cbirbook.retrieval import own
from cbirbook.retrieval.cache import Arrays, Cache
from cbirbook.retrieval.tokens import Tokens

Output = TypeVar("Output")
Detector = Callable[[np.ndarray], Keypoints]
#: Does for a batch of pictures what is quicker than for each alone.
Preparation = Callable[[Sequence["Picture"]], None]
#: One of `OUR_FEATURES`, or the name of a user's descriptor.
Feature = str
#: The SERVE paper's.
FEATURES = ("rootsift", "lcs", "lbp")
PATCH_TOKENS, CLASS_TOKEN = "dinov2", "dinov2-class"
OUR_FEATURES = (*FEATURES, "even-lcs", "soft-lbp", PATCH_TOKENS, CLASS_TOKEN)

#: Words are learnt from at most this many photos.
MAX_TRAINING_PHOTOS = 1000


class Picture:
    """One photo while it is worked on. It is read once, and searched for keypoints once."""

    def __init__(
        self,
        photo: Photo,
        cache: Cache | None = None,
        pixels: np.ndarray | None = None,
        is_shown: bool = False,
    ) -> None:
        self.photo = photo
        self.cache = cache or Cache()
        self.tokens: dict[object, np.ndarray] = {}  # filled by `Tokens`
        self._pixels = pixels
        self._shown: Picture | None = None
        self._is_shown = is_shown
        self._keypoints: dict[Detector, Keypoints] = {}

    def pixels(self) -> np.ndarray:
        if self._pixels is None:
            self._pixels = self.photo.read()
        return self._pixels

    def shown(self, trim: bool, longest_side: int) -> "Picture":
        """The picture inside any frame, if `trim`, and at most `longest_side` pixels long."""
        if self._is_shown:
            return self
        if self._shown is None:
            pixels = self.pixels()
            window = inside_frame(pixels) if trim else None
            x0, y0, x1, y1 = window or (0, 0, pixels.shape[1], pixels.shape[0])
            side = longest_side if max(x1 - x0, y1 - y0) > longest_side else None
            part = replace(self.photo, window=window, side=side)
            self._shown = Picture(part, self.cache, part.cut(pixels), is_shown=True)
        return self._shown

    def keypoints(self, detector: Detector = sift) -> Keypoints:
        if detector not in self._keypoints:
            key = self.cache.key(
                "keypoints", [Picture, detector], detector.__name__, self.photo.digest
            )
            arrays = self.cache.cached(key, lambda: self._detect(detector))
            arrays["descriptors"] = arrays["descriptors"].astype(np.float32)
            self._keypoints[detector] = Keypoints(**arrays)
        return self._keypoints[detector]

    def describe_by(self, feature: Feature) -> np.ndarray | Keypoints:
        """What a user's descriptor finds. It is never cached, so an edit always takes effect."""
        return own.run(feature, self.pixels(), self.photo.path)

    def _detect(self, detector: Detector) -> Arrays:
        found = detector(self.pixels())
        return vars(found) | {"descriptors": found.descriptors.astype(np.float16)}  # half the disk


def describe(picture: Picture, feature: Feature, max_keypoints: int = MAX_KEYPOINTS) -> np.ndarray:
    """A photo's local descriptors: shape (n, 128), (n, 96), (n, 58) or (n, 384), or a user's own.

    RootSIFT describes only the `max_keypoints` strongest keypoints. The others lie on a grid.
    """
    if feature == "rootsift":
        return root(picture.keypoints().descriptors[:max_keypoints])
    if feature == PATCH_TOKENS:
        return Tokens().of(picture)[1:]
    if feature not in OUR_FEATURES:
        found = picture.describe_by(feature)
        return found.descriptors if isinstance(found, Keypoints) else found
    dense = {"lcs": lcs, "lbp": lbp, "even-lcs": even_lcs, "soft-lbp": soft_lbp}[feature]
    return dense(picture.pixels())


def preparation_for(feature: Feature) -> Preparation | None:
    """What to do with a batch of pictures before `describe`."""
    return Tokens().prepare if feature == PATCH_TOKENS else None


@dataclass(frozen=True)
class Photos:
    """A list of photos, and the cache for what is computed from them. It holds no pixels."""

    files: Sequence[Photo]
    cache: Cache = field(default_factory=Cache)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, number: int) -> Picture:
        return Picture(self.files[number], self.cache)

    @property
    def digests(self) -> list[str]:
        """What stands for the photos in a cache key."""
        return [file.digest for file in self.files]

    def take(self, numbers: Iterable[int]) -> "Photos":
        return Photos([self.files[number] for number in numbers], self.cache)

    def shown(self, trim: bool, longest_side: int) -> "Photos":
        """The part of each photo that `Picture.shown` gives. Cached."""

        def cut_of(picture: Picture) -> list[int]:
            part = picture.shown(trim, longest_side).photo
            return [*(part.window or (0, 0, 0, 0)), part.side or 0]

        def find() -> Arrays:
            return {"cuts": np.array(list(self.map(cut_of, "finding frames")))}

        key = self.cache.key("frames", [Photos], self.digests, trim, longest_side)
        cuts = self.cache.cached(key, find)["cuts"].tolist()
        files = [
            replace(file, window=(x0, y0, x1, y1) if x1 else None, side=side or None)
            for file, (x0, y0, x1, y1, side) in zip(self.files, cuts, strict=True)
        ]
        return Photos(files, self.cache)

    def map(
        self,
        function: Callable[[Picture], Output],
        description: str,
        prepare: Preparation | None = None,
    ) -> Iterator[Output]:
        """Yield the function of each photo, from all cores or from a cluster."""
        everyone = range(len(self))
        return self.map_some(everyone, lambda _, picture: function(picture), description, prepare)

    def map_some(
        self,
        numbers: Iterable[int],
        function: Callable[[int, Picture], Output],
        description: str,
        prepare: Preparation | None = None,
    ) -> Iterator[Output]:
        """`map` over the photos with these numbers. The function is told each one's number."""
        cache = self.cache  # so that a worker is not sent the whole list

        def run(batch: list[tuple[int, Photo]]) -> list[Output]:
            pictures = {number: Picture(file, cache) for number, file in batch}
            if prepare:
                prepare(list(pictures.values()))
            return [function(number, picture) for number, picture in pictures.items()]

        chosen = [(number, self.files[number]) for number in numbers]
        size = BATCH if prepare else 1
        batches = [chosen[start : start + size] for start in range(0, len(chosen), size)]
        return itertools.chain.from_iterable(spread_map(run, batches, description))


def training_photos(n_photos: int, seed: int) -> np.ndarray:
    """The numbers of at most 1,000 photos, drawn at random."""
    shuffled = np.random.default_rng(seed).permutation(n_photos)
    return np.sort(shuffled[:MAX_TRAINING_PHOTOS])


def drawn_rows(n_rows: int, share: int, seed: int, number: int) -> np.ndarray:
    """At most `share` of a photo's rows, drawn at random by the seed and the photo's number."""
    return np.random.default_rng([seed, number]).permutation(n_rows)[:share]


def drawn_share(
    descriptors: np.ndarray, size: int, n_photos: int, seed: int, number: int
) -> np.ndarray:
    """One photo's equal share of a sample of about `size` descriptors, if it has as many."""
    share = -(-size // n_photos)
    return descriptors[drawn_rows(len(descriptors), share, seed, number)]


def training_sample(
    photos: Photos, feature: Feature, size: int, seed: int, max_keypoints: int = MAX_KEYPOINTS
) -> list[np.ndarray]:
    """About `size` descriptors, an equal share from each photo that has as many."""
    chosen = training_photos(len(photos), seed)

    def sample(number: int, picture: Picture) -> np.ndarray:
        descriptors = describe(picture, feature, max_keypoints)
        return drawn_share(descriptors, size, len(chosen), seed, number)

    return list(photos.map_some(chosen, sample, f"sampling {feature}", preparation_for(feature)))
