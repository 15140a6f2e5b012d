"""What turns any photo, seen or unseen, into the vector that an index ranks by."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from cbirbook.experiments import METHODS
from cbirbook.experiments.encoding import Projection, Recipe, concatenate, learn
from cbirbook.experiments.evaluation import settings_for
from cbirbook.experiments.extraction import DENSE, MAX_TRAINING_PHOTOS, Feature, describe
from cbirbook.experiments.pipelines.best import join
from cbirbook.features import Keypoints, root, sift
from cbirbook.features.network import dinov2
from cbirbook.images import Photo
from cbirbook.manifold import MultiGraphEmbedding
from cbirbook.metrics import unit_rows
from cbirbook.parallel import parallel_map
from cbirbook.reranking import Whitening
from cbirbook.signatures import Signature

_NEED_LABELS = ("lde", "serve-labels", "graphwords")
_DESCRIPTORS_PER_WORD = 10


@dataclass
class View:
    """One descriptor's way to a vector."""

    feature: Feature
    projection: Projection
    signature: Signature
    embedding: Whitening | MultiGraphEmbedding | None = None

    def encode(self, descriptors: np.ndarray) -> np.ndarray:
        """Shape (1, n_dimensions)."""
        row = self.signature.transform([self.projection(descriptors)])
        return row if self.embedding is None else self.embedding.transform(row)


@dataclass
class Encoder:
    """A method, fitted to a collection."""

    method: str
    settings: dict[str, Any]
    views: list[View]

    @property
    def needs_keypoints(self) -> bool:
        return self.verifies or any(view.feature == "rootsift" for view in self.views)

    @property
    def verifies(self) -> bool:
        return self.settings.get("shortlist", 0) > 0

    def encode(self, image: np.ndarray, points: Keypoints | None = None) -> np.ndarray:
        """A vector whose product with another is their similarity. Zeros for a blank image."""
        if self.method == "dinov2":
            return dinov2(image)

        def descriptors(feature: Feature) -> np.ndarray:
            if feature == "rootsift":
                return root((sift(image) if points is None else points).descriptors)
            return DENSE[feature](image)

        rows = [view.encode(descriptors(view.feature)) for view in self.views]
        return (join(rows) if self.method == "best" else unit_rows(concatenate(rows)))[0]


def check_method(method: str, given: dict[str, object]) -> dict[str, Any]:
    """The settings of a method that can serve an unseen query with no labels."""
    settings = settings_for(method, given)
    usable = [n for n, m in METHODS.items() if m.chapter == "serve"] + [
        "egf",
        "lgf",
        "best",
        "dinov2",
    ]
    if method not in usable:
        why = (
            "needs labels to train on" if method in _NEED_LABELS else "is a baseline for `evaluate`"
        )
        raise ValueError(f"{method} {why}: an index can use {', '.join(usable)}")
    if unused := set(given) & {"combine", "hold_out", "exact"}:
        raise ValueError(f"{unused.pop()} has no meaning for an index")
    return settings


def learn_encoder(photos: Sequence[Photo], method: str, settings: dict[str, Any]) -> Encoder:
    """Fit on at most 1,000 of the photos."""
    chosen = np.random.default_rng(settings["seed"]).permutation(len(photos))[:MAX_TRAINING_PHOTOS]
    sample, views = [photos[number] for number in np.sort(chosen)], []
    for recipe in METHODS[method].recipes(**settings):
        if (fitting := _affordable(sample, recipe)) is not None:
            projection, (signature,) = learn(sample, [fitting])
            views.append(
                _with_embedding(
                    View(recipe.feature, projection, signature), sample, method, settings
                )
            )
    if not views and method != "dinov2":
        raise ValueError("the photos are blank or tiny: there is nothing to learn words from")
    return Encoder(method, settings, views)


def _affordable(photos: Sequence[Photo], recipe: Recipe) -> Recipe | None:
    """The recipe with as many words as these photos can support, or None if they support none."""
    wanted, found = recipe.signature.n_words, 0
    for found in itertools.accumulate(len(describe(photo, recipe.feature)) for photo in photos):
        if found >= _DESCRIPTORS_PER_WORD * wanted:
            return recipe
    n_words = found // _DESCRIPTORS_PER_WORD
    return (
        replace(recipe, signature=clone(recipe.signature).set_params(n_words=n_words))
        if n_words
        else None
    )


def _with_embedding(
    view: View, photos: Sequence[Photo], method: str, settings: dict[str, Any]
) -> View:
    embedding: Whitening | MultiGraphEmbedding
    if method == "best":
        embedding = Whitening()
    elif method in ("egf", "lgf"):
        embedding = MultiGraphEmbedding(
            "early" if method == "egf" else "late", random_state=settings["seed"]
        )
        settings = settings | {"n_landmarks": settings["n_landmarks"] or MAX_TRAINING_PHOTOS}
    else:
        return view
    embedding.set_params(
        **{name: settings[name] for name in embedding.get_params() if name in settings}
    )
    rows = parallel_map(
        lambda photo: view.encode(describe(photo, view.feature)), photos, f"learning {view.feature}"
    )
    return replace(view, embedding=embedding.fit(np.vstack(list(rows))))
