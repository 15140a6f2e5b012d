"""Photos as a method meets them. Keypoints are cached; dense features are cheaper to redo."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from cbirbook.features import Keypoints, lbp, lcs, root, sift
from cbirbook.features.keypoints import MAX_KEYPOINTS
from cbirbook.images import Photo
from cbirbook.parallel import spread_map
from cbirbook.retrieval import own
from cbirbook.retrieval.cache import Arrays, Cache

Output = TypeVar("Output")
Detector = Callable[[np.ndarray], Keypoints]
#: One of `FEATURES`, or the name of a user's descriptor.
Feature = str
FEATURES = ("rootsift", "lcs", "lbp")

#: Words are learnt from at most this many photos.
MAX_TRAINING_PHOTOS = 1000


class Picture:
    """One photo while it is worked on. It is read once, and searched for keypoints once."""

    def __init__(self, photo: Photo, cache: Cache | None = None) -> None:
        self.photo = photo
        self.cache = cache or Cache()
        self._pixels: np.ndarray | None = None
        self._keypoints: dict[Detector, Keypoints] = {}

    def pixels(self) -> np.ndarray:
        if self._pixels is None:
            self._pixels = self.photo.read()
        return self._pixels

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
    """A photo's local descriptors: shape (n, 128), (n, 96) or (n, 58), or a user's own.

    RootSIFT describes only the `max_keypoints` strongest keypoints. The others lie on a grid.
    """
    if feature == "rootsift":
        return root(picture.keypoints().descriptors[:max_keypoints])
    if feature not in FEATURES:
        found = picture.describe_by(feature)
        return found.descriptors if isinstance(found, Keypoints) else found
    dense = {"lcs": lcs, "lbp": lbp}[feature]
    return dense(picture.pixels())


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

    def map(self, function: Callable[[Picture], Output], description: str) -> Iterator[Output]:
        """Yield the function of each photo, from all cores or from a cluster."""
        cache = self.cache  # so that a worker is not sent the whole list
        return spread_map(lambda file: function(Picture(file, cache)), self.files, description)


def training_photos(n_photos: int, seed: int) -> np.ndarray:
    """The numbers of at most 1,000 photos, drawn at random."""
    shuffled = np.random.default_rng(seed).permutation(n_photos)
    return np.sort(shuffled[:MAX_TRAINING_PHOTOS])


def drawn_rows(n_rows: int, share: int, seed: int, number: int) -> np.ndarray:
    """At most `share` of a photo's rows, drawn at random by the seed and the photo's number."""
    return np.random.default_rng([seed, number]).permutation(n_rows)[:share]


def training_sample(
    photos: Photos, feature: Feature, size: int, seed: int, max_keypoints: int = MAX_KEYPOINTS
) -> list[np.ndarray]:
    """About `size` descriptors, an equal share from each photo that has as many."""
    chosen = [(number, photos.files[number]) for number in training_photos(len(photos), seed)]
    share = -(-size // len(chosen))
    cache = photos.cache

    def sample(entry: tuple[int, Photo]) -> np.ndarray:
        number, file = entry
        descriptors = describe(Picture(file, cache), feature, max_keypoints)
        return descriptors[drawn_rows(len(descriptors), share, seed, number)]

    return list(spread_map(sample, chosen, f"sampling {feature}"))
