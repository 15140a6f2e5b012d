"""`he` and `asmk`: the papers' rivals, which match local descriptors on an inverted file."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from cbirbook.features import Keypoints, root, sift
from cbirbook.matching import ASMK, Entries, HammingEmbedding, InvertedFile, WordFinder
from cbirbook.matching.inverted import N_SCALES
from cbirbook.parallel import parallel_map
from cbirbook.retrieval.cache import Arrays
from cbirbook.retrieval.method import Distances, Encoder, Method
from cbirbook.retrieval.own import DESCRIPTORS
from cbirbook.retrieval.photos import (
    Detector,
    Feature,
    Photos,
    Picture,
    describe,
    drawn_rows,
    training_photos,
    training_sample,
)
from cbirbook.retrieval.settings import (
    Count,
    Positive,
    Registered,
    Settings,
    Whole,
    fitting,
    querying,
)
from cbirbook.retrieval.views import DESCRIPTORS_PER_WORD, SAMPLE_SIZE
from cbirbook.vocabulary import learn_vocabulary

#: The medians of Hamming embedding are learnt on at most so many descriptors.
MEDIAN_SAMPLE = 1_000_000

MatchedFeature = Annotated[str, Registered(lambda: ["rootsift", *DESCRIPTORS])]


@dataclass(frozen=True)
class MatchingSettings(Settings):
    features: MatchedFeature = fitting("rootsift", "RootSIFT, or a descriptor that you register")
    n_words: Count = fitting(8192, "visual words; fewer if the sample has under 10 for each")
    sample_size: Count = fitting(
        SAMPLE_SIZE, "descriptors to learn the words from, drawn evenly from at most 1,000 photos"
    )


@dataclass(frozen=True)
class HammingSettings(MatchingSettings):
    n_bits: Annotated[int, Field(ge=1, le=128)] = fitting(64, "the length of a descriptor's code")
    max_distance: Whole = querying(20, "two codes match if they differ in at most so many bits")
    geometry: bool = querying(True, "count only matches that agree on rotation and on scale")
    smoothing: Annotated[int, Field(ge=1, le=N_SCALES)] = querying(
        7, "the bins that count as agreeing; each is 5.6°, or a quarter of an octave"
    )


@dataclass(frozen=True)
class AsmkSettings(MatchingSettings):
    rotate: bool = fitting(True, "take the signs along random directions, not the descriptor's own")
    selectivity: Positive = querying(3.0, "α, the power to which a word's agreement is raised")
    n_assignments: Count = querying(
        3, "the nearest words to which each of a query's descriptors goes"
    )


Matching = TypeVar("Matching", bound=MatchingSettings)


class Matcher(Encoder[Matching]):
    """No photo has a vector: it has entries in an inverted file, so its row is empty."""

    @abstractmethod
    def learn(self, photos: Photos, centres: np.ndarray) -> Any:
        """The model, given the vocabulary."""

    @abstractmethod
    def entries(self, points: Keypoints, words: np.ndarray) -> Entries:
        """One photo's, from its keypoints and the (n, k) words of each."""

    def n_assignments(self) -> int:
        """The words to which each of a query's descriptors goes."""
        return 1

    def needs_poses(self) -> bool:
        """Whether it reads each keypoint's angle and size."""
        return False

    def detector(self) -> Detector | None:
        return sift if self.settings.features == "rootsift" else None

    def fit_transform(self, photos: Photos, training: np.ndarray, labels: object) -> np.ndarray:
        settings = self.settings
        learning = (settings.n_words, settings.sample_size, settings.seed)
        if settings.features == "rootsift":
            centres, self._words = quantize(photos, *learning)
        else:
            centres = _vocabulary(photos, settings.features, *learning)
        self._finder = WordFinder(centres)
        self._model = self.learn(photos, centres)
        collection = parallel_map(
            lambda number: self.entries(*self._quantized(photos, number)),
            range(len(photos)),
            "encoding",
        )
        self._file = InvertedFile(list(collection), len(centres))
        self.details["words"] = len(centres)
        self.details["other_bytes"] = round(self._file.nbytes / len(photos))
        return np.zeros((len(photos), 0), np.float32)

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        is_blank = self._file.sizes == 0

        def from_query(number: int) -> np.ndarray:
            points, words = self._quantized(photos, number, self.n_assignments())
            similarities = self._model.similarities(self.entries(points, words), self._file)
            return np.where(is_blank | is_blank[number], np.inf, -similarities)

        return lambda queries: np.array(list(parallel_map(from_query, queries.tolist(), "ranking")))

    def _quantized(self, photos: Photos, number: int, k: int = 1) -> tuple[Keypoints, np.ndarray]:
        """A photo's keypoints, and the `k` nearest words of each."""
        points = self._keypoints(photos[number])
        # No words are kept for a user's descriptor, which may sample other points at each call.
        if k == 1 and self.settings.features == "rootsift":
            return points, self._words[number][:, None]
        return points, self._finder.nearest(points.descriptors, k)

    def _keypoints(self, picture: Picture) -> Keypoints:
        feature = self.settings.features
        if feature == "rootsift":
            points = picture.keypoints()
            return replace(points, descriptors=root(points.descriptors))
        found = picture.describe_by(feature)
        if isinstance(found, Keypoints):
            return found
        if self.needs_poses():
            raise ValueError(
                f"weak geometry needs angles and sizes, so {feature} must give Keypoints. "
                "Or set geometry=false"
            )
        unused = np.zeros(len(found))
        return Keypoints(np.zeros((len(found), 2)), unused, unused, unused, found)


class Hamming(Matcher[HammingSettings]):
    def needs_poses(self) -> bool:
        return self.settings.geometry

    def learn(self, photos: Photos, centres: np.ndarray) -> HammingEmbedding:
        settings = self.settings
        chosen = training_photos(len(photos), settings.seed)
        share = MEDIAN_SAMPLE // len(chosen)

        def share_of(number: int) -> tuple[np.ndarray, np.ndarray]:
            points, words = self._quantized(photos, number)
            if settings.features == "rootsift":  # the strongest come first
                taken = np.arange(min(share, len(words)))
            else:  # a user's may run from the top of the photo down
                taken = drawn_rows(len(words), share, settings.seed, number)
            return points.descriptors[taken], words[taken, 0]

        parts = parallel_map(share_of, chosen.tolist(), "medians")
        sample, their_words = map(np.concatenate, zip(*parts, strict=True))
        model = HammingEmbedding(**settings.taken_by(HammingEmbedding), random_state=settings.seed)
        return model.fit(sample, their_words, centres)

    def entries(self, points: Keypoints, words: np.ndarray) -> Entries:
        return self._model.encode(points, words[:, 0])


class Asmk(Matcher[AsmkSettings]):
    def learn(self, photos: Photos, centres: np.ndarray) -> ASMK:
        settings = self.settings
        return ASMK(centres, **settings.taken_by(ASMK), random_state=settings.seed)

    def entries(self, points: Keypoints, words: np.ndarray) -> Entries:
        return self._model.encode(points.descriptors, words)

    def n_assignments(self) -> int:
        return min(self.settings.n_assignments, len(self._model.centres))


def _vocabulary(
    photos: Photos, feature: Feature, n_words: int, sample_size: int, seed: int
) -> np.ndarray:
    sample = np.concatenate(training_sample(photos, feature, sample_size, seed))
    if not len(sample):
        raise ValueError("the photos are blank or tiny: there is nothing to learn words from")
    affordable = min(n_words, max(1, len(sample) // DESCRIPTORS_PER_WORD))
    with threadpool_limits(1, user_api="blas"):  # so that a seed means the same on any cores
        return learn_vocabulary(sample, affordable, seed, quick=True)


def quantize(
    photos: Photos, n_words: int, sample_size: int, seed: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """RootSIFT's vocabulary, and for each photo its descriptors' words. Cached."""

    def compute() -> Arrays:
        centres = _vocabulary(photos, "rootsift", n_words, sample_size, seed)
        finder = WordFinder(centres)
        found = photos.map(lambda picture: finder.nearest(describe(picture, "rootsift")), "words")
        words = [nearest[:, 0] for nearest in found]
        ends = np.cumsum([len(nearest) for nearest in words])
        return {"centres": centres, "words": np.concatenate(words), "ends": ends}

    key = photos.cache.key("words", [quantize], photos.digests, n_words, sample_size, seed)
    arrays = photos.cache.cached(key, compute)
    return arrays["centres"], np.split(arrays["words"], arrays["ends"][:-1])


HE = Method("HE", HammingSettings, Hamming)
BY_ASMK = Method("ASMK*", AsmkSettings, Asmk)
