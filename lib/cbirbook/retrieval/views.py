"""From photos to signatures of one kind of descriptor: sample, learn, then encode one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache as memoize
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from cbirbook import datasets
from cbirbook.features.keypoints import MAX_KEYPOINTS
from cbirbook.features.network import WIDTH, Sizing
from cbirbook.metrics import unit_rows
from cbirbook.retrieval.own import code_of
from cbirbook.retrieval.photos import (
    CLASS_TOKEN,
    PATCH_TOKENS,
    Feature,
    Photos,
    Picture,
    Preparation,
    describe,
    drawn_share,
    preparation_for,
    training_sample,
)
from cbirbook.retrieval.tokens import Tokens
from cbirbook.signatures import Signature, learn_vocabulary

ROOTSIFT_DIMENSIONS = 64
SAMPLE_SIZE = 100_000
DESCRIPTORS_PER_WORD = 10
_SIGNATURES_AT_ONCE = 20_000


@dataclass(frozen=True)
class Recipe:
    """Everything that decides one view's signatures, besides the photos."""

    signature: Signature
    feature: Feature
    seed: int = 0
    sample_size: int = SAMPLE_SIZE
    vocabulary: str = ""  # another data set to learn on
    adapt: bool = False
    max_keypoints: int = MAX_KEYPOINTS
    sizing: Sizing = field(default_factory=Sizing)  # all that the class token needs of a recipe

    @property
    def sampling(self) -> tuple[Feature, int, int, int]:
        """The arguments of `training_sample`."""
        return self.feature, self.sample_size, self.seed, self.max_keypoints


@dataclass(frozen=True)
class Projection:
    """The PCA of RootSIFT, or of patch tokens. Other features pass through."""

    mean: np.ndarray | None = None
    axes: np.ndarray | None = None

    def __call__(self, descriptors: np.ndarray) -> np.ndarray:
        return descriptors if self.axes is None else (descriptors - self.mean) @ self.axes.T


@dataclass(frozen=True)
class View:
    """A recipe once it is learnt. `embedding` is a fitted transformer of its signatures."""

    feature: Feature
    projection: Projection
    signature: Signature
    embedding: Any = None
    max_keypoints: int = MAX_KEYPOINTS

    def descriptors(self, picture: Picture) -> np.ndarray:
        """What its signature is made of."""
        return self.projection(describe(picture, self.feature, self.max_keypoints))

    def pooled(self, descriptors: np.ndarray) -> np.ndarray:
        """Their signature, of shape (1, n_dimensions)."""
        return self.signature.transform([descriptors])

    def preparation(self) -> Preparation | None:
        return preparation_for(self.feature)


@dataclass(frozen=True)
class TokenView:
    """The network's class token. It is one vector already, so no signature is made of it."""

    n_patches: int
    keep_shape: bool
    embedding: Any = None
    feature: Feature = CLASS_TOKEN

    def descriptors(self, picture: Picture) -> np.ndarray:
        return self._tokens().of(picture)

    def pooled(self, descriptors: np.ndarray) -> np.ndarray:
        return descriptors

    def preparation(self) -> Preparation | None:
        return self._tokens().prepare

    def _tokens(self) -> Tokens:
        return Tokens(Sizing(self.n_patches, self.keep_shape), with_patches=False)


AnyView = View | TokenView


class Draw(NamedTuple):
    """One photo's share of a training sample, and how many descriptors it has in all."""

    rows: np.ndarray
    n_found: int


def draw(picture: Picture, recipe: Recipe, number: int, n_photos: int) -> Draw:
    """What `training_sample` takes of the photo with this number, among so many."""
    if recipe.feature == CLASS_TOKEN:
        return Draw(np.zeros((0, WIDTH), np.float32), 0)
    descriptors = describe(picture, recipe.feature, recipe.max_keypoints)
    rows = drawn_share(descriptors, recipe.sample_size, n_photos, recipe.seed, number)
    return Draw(rows, len(descriptors))


@threadpool_limits.wrap(1, user_api="blas")  # so that a seed means the same on any number of cores
def learn(
    photos: Photos, recipes: Sequence[Recipe], drawn: list[np.ndarray] | None = None
) -> list[AnyView]:
    """Fit recipes that differ only in their signature and in `adapt`, on one shared sample.

    `drawn` is the photos' `training_sample`, if that is already at hand.
    """
    first = recipes[0]
    if first.feature == CLASS_TOKEN:
        return [TokenView(*recipe.sizing) for recipe in recipes]

    @memoize
    def sample_of(name: str) -> list[np.ndarray]:
        if drawn is not None and not name:
            return drawn
        source = Photos(datasets.load(name).photos, photos.cache) if name else photos
        return training_sample(source, *first.sampling)

    @memoize
    def words(n_words: int) -> np.ndarray:
        return learn_vocabulary(projection(pooled), n_words, first.seed)

    pooled = np.concatenate(sample_of(first.vocabulary))
    # Tokens keep all their axes. They are only turned, as a Fisher vector's Gaussians need.
    n_axes = {"rootsift": ROOTSIFT_DIMENSIONS, PATCH_TOKENS: WIDTH}.get(first.feature)
    projection = learn_projection(pooled, n_axes) if n_axes else Projection()
    sample = list(map(projection, sample_of(first.vocabulary)))
    views: list[AnyView] = []
    for recipe in recipes:
        signature = clone(recipe.signature).set_params(random_state=recipe.seed)
        signature.fit(sample, centres=words(signature.n_words))
        if recipe.adapt:
            signature.adapt(map(projection, sample_of("")))
        views.append(View(recipe.feature, projection, signature, None, recipe.max_keypoints))
    return views


def learn_projection(descriptors: np.ndarray, n_axes: int = ROOTSIFT_DIMENSIONS) -> Projection:
    """Their leading principal axes, if there are descriptors enough."""
    if len(descriptors) <= n_axes:
        return Projection()
    pca = PCA(n_axes, svd_solver="covariance_eigh")
    # In float32 the axes depend on the number of threads, and k-means amplifies that.
    pca.fit(descriptors.astype(np.float64))
    return Projection(pca.mean_.astype(np.float32), pca.components_.astype(np.float32))


def affordable(recipe: Recipe, n_descriptors: int) -> Recipe | None:
    """The recipe with as many words as the descriptors can support, or None if they support none."""
    n_words = n_descriptors // DESCRIPTORS_PER_WORD
    if recipe.vocabulary or recipe.feature == CLASS_TOKEN or n_words >= recipe.signature.n_words:
        return recipe
    if not n_words:
        return None
    return replace(recipe, signature=clone(recipe.signature).set_params(n_words=n_words))


def encode(photos: Photos, views: Sequence[AnyView]) -> list[np.ndarray]:
    """Every photo's signature in each of the views that one call of `learn` gave."""

    def encode_one(picture: Picture) -> list[np.ndarray]:
        descriptors = views[0].descriptors(picture)
        return [view.pooled(descriptors)[0] for view in views]

    tables = [np.empty((len(photos), len(row)), np.float32) for row in encode_one(photos[0])]
    encoded = photos.map(encode_one, f"encoding {views[0].feature}", views[0].preparation())
    for number, rows in enumerate(encoded):
        for table, row in zip(tables, rows, strict=True):
            table[number] = row
    return tables


def signatures(photos: Photos, recipe: Recipe, training: np.ndarray | None = None) -> np.ndarray:
    """Learn from the `training` photos, or from all, and encode all. Cached."""
    known = photos if training is None else photos.take(training)
    key = _key(photos, known, recipe)
    arrays = photos.cache.cached(key, lambda: {"rows": encode(photos, learn(known, [recipe]))[0]})
    return arrays["rows"]


def prepare(photos: Photos, recipes: Sequence[Recipe]) -> None:
    """Cache `signatures` for many recipes, sharing the passes over the photos where they can."""
    batches: dict[object, dict[str, Recipe]] = {}
    for recipe in recipes:
        key = _key(photos, photos, recipe)
        if key is not None and photos.cache.load(key) is None:
            shared = (recipe.sampling, recipe.vocabulary, recipe.sizing)
            batches.setdefault(shared, {})[key] = recipe
    step = max(1, _SIGNATURES_AT_ONCE // len(photos))
    for batch in batches.values():
        for start in range(0, len(batch), step):
            keys = list(batch)[start : start + step]
            views = learn(photos, [batch[key] for key in keys])
            for key, rows in zip(keys, encode(photos, views), strict=True):
                photos.cache.store(key, {"rows": rows})


def concatenate(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Views side by side, at unit length so that an image that lacks one gains nothing by it."""
    return blocks[0] if len(blocks) == 1 else unit_rows(np.hstack(blocks))


def _key(photos: Photos, known: Photos, recipe: Recipe) -> str | None:
    kind = type(recipe.signature)
    borrowed = Photos(datasets.load(recipe.vocabulary).photos).digests if recipe.vocabulary else []
    return photos.cache.key(
        "signatures",
        [signatures, prepare, kind, *code_of(recipe.feature)],
        photos.digests,
        known.digests,
        borrowed,
        kind.__name__,
        recipe.signature.get_params(),
        [recipe.sampling, recipe.adapt, recipe.sizing],
    )
