"""From a data set to one signature per image: sample, learn, then encode photo by photo."""

import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache as memoize
from typing import Literal, get_args

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import cache
from cbirbook.experiments.extraction import Feature, describe, training_sample
from cbirbook.images import Photo
from cbirbook.metrics import unit_rows
from cbirbook.parallel import spread_map
from cbirbook.signatures import Signature, learn_vocabulary
from cbirbook.signatures.base import ResidualSignature

FEATURES: tuple[Feature, ...] = get_args(Feature)
Features = Literal["rootsift", "lcs", "lbp", "all"]

ROOTSIFT_DIMENSIONS = 64
SAMPLE_SIZE = 100_000


@dataclass(frozen=True)
class Recipe:
    """Everything that decides one view's signatures, besides the photos."""

    signature: Signature
    feature: Feature
    seed: int = 0
    sample_size: int = SAMPLE_SIZE
    vocabulary: str = ""  # another data set to learn on
    adapt: bool = False


@dataclass(frozen=True)
class Projection:
    """The PCA that reduces RootSIFT. Other features pass through."""

    mean: np.ndarray | None = None
    axes: np.ndarray | None = None

    def __call__(self, descriptors: np.ndarray) -> np.ndarray:
        return descriptors if self.axes is None else (descriptors - self.mean) @ self.axes.T


@threadpool_limits.wrap(1, user_api="blas")  # so that a seed means the same on any number of cores
def learn(photos: Sequence[Photo], recipes: Sequence[Recipe]) -> tuple[Projection, list[Signature]]:
    """Fit recipes that differ only in their signature and in `adapt`, on one shared sample."""
    first = recipes[0]

    @memoize
    def sample_of(name: str) -> list[np.ndarray]:
        source = datasets.load(name).photos if name else photos
        return training_sample(source, first.feature, first.sample_size, first.seed)

    pooled, projection = np.concatenate(sample_of(first.vocabulary)), Projection()
    if first.feature == "rootsift" and len(pooled) > ROOTSIFT_DIMENSIONS:
        # In float32 the axes depend on the number of threads, and k-means amplifies that.
        pca = PCA(ROOTSIFT_DIMENSIONS, svd_solver="covariance_eigh").fit(pooled.astype(np.float64))
        projection = Projection(pca.mean_.astype(np.float32), pca.components_.astype(np.float32))
    sample = list(map(projection, sample_of(first.vocabulary)))
    words = memoize(lambda n_words: learn_vocabulary(projection(pooled), n_words, first.seed))
    fitted = []
    for recipe in recipes:
        signature = clone(recipe.signature).set_params(random_state=recipe.seed)
        signature.fit(sample, centres=words(signature.n_words))
        if recipe.adapt:
            if not isinstance(signature, ResidualSignature):
                raise ValueError(f"{type(signature).__name__} has no residuals to adapt")
            signature.adapt(map(projection, sample_of("")))
        fitted.append(signature)
    return projection, fitted


def encode(dataset: Dataset, recipe: Recipe) -> np.ndarray:
    """The data set's signatures, shape (n_images, n_dimensions), through the cache."""
    arrays = cache.cached(_key(dataset, recipe), lambda: {"rows": _compute(dataset, [recipe])[0]})
    return arrays["rows"]


def prepare(dataset: Dataset, recipes: Sequence[Recipe]) -> None:
    """Fill the cache for many recipes, sharing the passes over the photos where they can."""
    batches: dict[object, dict[str, Recipe]] = {}
    for recipe in recipes:
        if cache.load(name := _key(dataset, recipe)) is None:
            shared = (recipe.feature, recipe.seed, recipe.sample_size, recipe.vocabulary)
            batches.setdefault(shared, {})[name] = recipe
    step = max(1, 20_000 // len(dataset))  # bounds the signatures held at once
    for batch in batches.values():
        for start in range(0, len(batch), step):
            names = list(batch)[start : start + step]
            for name, rows in zip(names, _compute(dataset, [batch[n] for n in names]), strict=True):
                cache.store(name, {"rows": rows})


def concatenate(views: Sequence[np.ndarray]) -> np.ndarray:
    """Views side by side, at unit length so that an image that lacks one gains nothing by it."""
    return views[0] if len(views) == 1 else unit_rows(np.hstack(views))


def _compute(dataset: Dataset, recipes: Sequence[Recipe]) -> list[np.ndarray]:
    photos, feature = dataset.photos, recipes[0].feature
    projection, fitted = learn(photos, recipes)

    def encode_photo(photo: Photo) -> list[np.ndarray]:
        descriptors = projection(describe(photo, feature))
        return [signature.transform([descriptors])[0] for signature in fitted]

    tables = [np.empty((len(photos), len(row)), np.float32) for row in encode_photo(photos[0])]
    for number, rows in enumerate(spread_map(encode_photo, photos, f"encoding {feature}")):
        for table, row in zip(tables, rows, strict=True):
            table[number] = row
    return tables


@memoize
def _version_of(kind: type) -> str:
    """A class typed into a notebook has no file to hash, so no other process reuses its results."""
    module = sys.modules[kind.__module__]
    return kind.__name__ + (
        cache.code_version(module.__name__) if hasattr(module, "__file__") else uuid.uuid4().hex
    )


def _key(dataset: Dataset, recipe: Recipe) -> str:
    kind = type(recipe.signature)
    code = cache.code_version(__name__)
    return cache.key(
        [photo.digest for photo in dataset.photos],
        recipe.vocabulary and datasets.load(recipe.vocabulary).fingerprint,
        _version_of(kind),
        recipe.signature.get_params(),
        recipe.feature,
        recipe.seed,
        recipe.sample_size,
        recipe.adapt,
        code,
    )
