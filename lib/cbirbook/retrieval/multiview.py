"""The shape of most methods: a signature for each descriptor, perhaps embedded, and all joined."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np

from cbirbook.features import sift
from cbirbook.progress import track
from cbirbook.retrieval import views
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Search, SearchEncoder
from cbirbook.retrieval.own import DESCRIPTORS
from cbirbook.retrieval.photos import (
    CLASS_TOKEN,
    FEATURES,
    OUR_FEATURES,
    Detector,
    Feature,
    Photos,
    Picture,
)
from cbirbook.retrieval.settings import Count, Registered, Settings, fitting
from cbirbook.retrieval.views import SAMPLE_SIZE, AnyView, Draw, Recipe, View, concatenate

Features = Annotated[str, Registered(lambda: [*OUR_FEATURES, *DESCRIPTORS, "all"], can_join=True)]
FEATURES_MEANING = "the descriptor; `all` joins the SERVE paper's three, and `lcs+lbp` any others"


def features_in(features: Features) -> list[Feature]:
    """The descriptors that a value of the setting ``features`` names."""
    parts = [FEATURES if name == "all" else [name] for name in features.split("+")]
    return list(dict.fromkeys(feature for part in parts for feature in part))


@dataclass(frozen=True)
class WordSettings(Settings):
    """How a vocabulary is learnt."""

    n_words: Count = fitting(64, "K, the number of visual words")
    sample_size: Count = fitting(
        SAMPLE_SIZE, "descriptors to learn from, drawn evenly from at most 1,000 photos"
    )


class MultiView(SearchEncoder[Search]):
    """A subclass names its `recipes`. It may also embed each view, and join them its own way."""

    #: Whether it has a `learn_embedding`.
    embeds = False

    @abstractmethod
    def recipes(self) -> list[Recipe]: ...

    def learn_embedding(self, signatures: np.ndarray, cache: Cache) -> Any:
        """A transformer, fitted to the training photos' signatures in one view."""
        raise NotImplementedError

    def embed_training(self, embedding: Any, signatures: np.ndarray) -> np.ndarray:
        """Embed the very signatures that `learn_embedding` was given."""
        return embedding.transform(signatures)

    def join(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """One table from each view's."""
        return concatenate(blocks)

    def fit(self, photos: Photos) -> Self:
        self.fit_encode(photos)
        return self

    def fit_encode(self, photos: Photos) -> dict[Path, np.ndarray]:
        """In two passes over the photos, however many the views.

        Unlike `fit_transform`, this makes do with fewer words where the photos are few.
        """
        self.views = self._learn_words(photos)
        if not self.views:
            raise ValueError("the photos are blank or tiny: there is nothing to learn words from")
        signatures = dict(photos.map(self._signatures, "encoding", self.preparation()))
        if self.embeds:
            for number, view in enumerate(self.views):
                table = np.vstack([own[number] for own in signatures.values()])
                embedding = self.learn_embedding(table, photos.cache)
                self.views[number] = replace(view, embedding=embedding)
        return {path: self._joined(signatures.pop(path)) for path in list(signatures)}

    def _learn_words(self, photos: Photos) -> list[AnyView]:
        recipes = self.recipes()
        n_photos = len(photos)  # so that a worker is not sent the whole list

        def draw(number: int, picture: Picture) -> list[Draw]:
            shown = self.shown(picture)
            return [views.draw(shown, recipe, number, n_photos) for recipe in recipes]

        draws = list(photos.map_some(range(n_photos), draw, "reading", self.preparation()))
        learnt: list[AnyView] = []
        for number, wanted in enumerate(track(recipes, "learning words")):
            n_found = sum(own[number].n_found for own in draws)
            if recipe := views.affordable(wanted, n_found):
                learnt += views.learn(photos, [recipe], [own[number].rows for own in draws])
        return learnt

    def _signatures(self, picture: Picture) -> tuple[Path, list[np.ndarray]]:
        shown = self.shown(picture)
        return picture.photo.path, [view.pooled(view.descriptors(shown)) for view in self.views]

    def _joined(self, signatures: list[np.ndarray]) -> np.ndarray:
        blocks = [
            row if view.embedding is None else view.embedding.transform(row)
            for view, row in zip(self.views, signatures, strict=True)
        ]
        return self.join(blocks)[0]

    def encode(self, picture: Picture) -> np.ndarray:
        _, signatures = self._signatures(picture)
        return self._joined(signatures)

    def fit_transform(self, photos: Photos, training: np.ndarray, labels: object) -> np.ndarray:
        """`fit` and `encode` a whole table at a time, so that the signatures can be cached."""
        tables = (views.signatures(photos, recipe, training) for recipe in self.recipes())
        return self.join([self._embedded(table, training, photos.cache) for table in tables])

    def fit_transform_vectors(
        self, vectors: np.ndarray, training: np.ndarray, cache: Cache
    ) -> np.ndarray:
        return self.join([self._embedded(vectors, training, cache)])

    def _embedded(self, table: np.ndarray, training: np.ndarray, cache: Cache) -> np.ndarray:
        if not self.embeds:
            return table
        if len(training) == len(table):
            return self.embed_training(self.learn_embedding(table, cache), table)
        return self.learn_embedding(table[training], cache).transform(table)

    def detector(self) -> Detector | None:
        return sift if any(recipe.feature == "rootsift" for recipe in self.recipes()) else None

    def notes(self) -> list[str]:
        with_words = [view for view in self.views if isinstance(view, View)]
        learnt = {view.feature: view.signature.n_words for view in with_words}
        return [
            f"These photos support only {learnt.get(recipe.feature, 0)} words of {recipe.feature}, "
            f"not {recipe.signature.n_words}."
            for recipe in self.recipes()
            if recipe.feature != CLASS_TOKEN
            and learnt.get(recipe.feature) != recipe.signature.n_words
        ]
