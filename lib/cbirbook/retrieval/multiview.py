"""The shape of most methods: a signature for each descriptor, perhaps embedded, and all joined."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from cbirbook.features import sift
from cbirbook.retrieval import views
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Search, SearchEncoder
from cbirbook.retrieval.photos import FEATURES, Detector, Feature, Photos, Picture
from cbirbook.retrieval.settings import Count, Settings, fitting
from cbirbook.retrieval.views import SAMPLE_SIZE, Recipe, concatenate

Features = Literal["rootsift", "lcs", "lbp", "all"]
FEATURES_MEANING = "the local descriptor; `all` joins the three"


def features_in(features: Features) -> list[Feature]:
    """The descriptors that a value of the setting ``features`` names."""
    return [feature for feature in FEATURES if features in (feature, "all")]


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
        """Unlike `fit_transform`, this makes do with fewer words where the photos are few."""
        self.views = []
        for wanted in self.recipes():
            if (recipe := views.affordable(photos, wanted)) is None:
                continue
            (view,) = views.learn(photos, [recipe])
            if self.embeds:
                (table,) = views.encode(photos, [view])
                view = replace(view, embedding=self.learn_embedding(table, photos.cache))
            self.views.append(view)
        if not self.views:
            raise ValueError("the photos are blank or tiny: there is nothing to learn words from")
        return self

    def encode(self, picture: Picture) -> np.ndarray:
        return self.join([view.encode(picture) for view in self.views])[0]

    def fit_transform(self, photos: Photos, training: np.ndarray, labels: object) -> np.ndarray:
        """`fit` and `encode` a whole table at a time, so that the signatures can be cached."""
        return self.join([self._block(photos, recipe, training) for recipe in self.recipes()])

    def _block(self, photos: Photos, recipe: Recipe, training: np.ndarray) -> np.ndarray:
        table = views.signatures(photos, recipe, training)
        if not self.embeds:
            return table
        if len(training) == len(photos):
            return self.embed_training(self.learn_embedding(table, photos.cache), table)
        return self.learn_embedding(table[training], photos.cache).transform(table)

    def detector(self) -> Detector | None:
        return sift if any(recipe.feature == "rootsift" for recipe in self.recipes()) else None

    def notes(self) -> list[str]:
        learnt = {view.feature: view.signature.n_words for view in self.views}
        return [
            f"These photos support only {learnt.get(recipe.feature, 0)} words of {recipe.feature}, "
            f"not {recipe.signature.n_words}."
            for recipe in self.recipes()
            if learnt.get(recipe.feature) != recipe.signature.n_words
        ]
