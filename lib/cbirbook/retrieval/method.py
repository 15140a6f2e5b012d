"""What a method is: settings, and an encoder that `evaluate`, `index` and the notebooks all use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from cbirbook.metrics import distances_within, unit_rows
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.own import code_of
from cbirbook.retrieval.photos import (
    CLASS_TOKEN,
    PATCH_TOKENS,
    Detector,
    Photos,
    Picture,
    Preparation,
)
from cbirbook.retrieval.ranking import Ranker
from cbirbook.retrieval.settings import Settings, fitting
from cbirbook.retrieval.tokens import Tokens
from cbirbook.retrieval.views import AnyView, Recipe

#: From the numbers of some queries to their distances from every photo.
Distances = Callable[[np.ndarray], np.ndarray]


class Protocol(NamedTuple):
    """What a fit is shown of a data set."""

    hold_out: bool = False  # it is made once for each fold, without that fold's queries
    use_labels: bool = False
    use_boxes: bool = False  # even where the set's own protocol shows whole photos


@dataclass(frozen=True)
class SearchSettings(Settings):
    """What every method takes that can serve an index."""

    #: Where a new index's defaults differ from those of `evaluate`, as it must be quick to make.
    FOR_AN_INDEX: ClassVar[Mapping[str, object]] = {}

    hold_out: bool = fitting(False, "keep the queries out of all learning, as an index must")


S = TypeVar("S", bound=Settings)
Search = TypeVar("Search", bound=SearchSettings)


class Encoder(ABC, Generic[S]):
    """A method with its settings: it turns a collection into rows, and rows into distances.

    Attributes
    ----------
    details : dict
        Plain facts about the fit, which go into its record.
    """

    #: Whether it learns from labels, under some settings.
    takes_labels = False
    #: Whether it has a `fit_transform_vectors`, and the settings that then have no meaning.
    takes_vectors = False
    replaced_by_vectors: tuple[str, ...] = ()

    def __init__(self, settings: S) -> None:
        self.settings = settings
        self.details: dict[str, Any] = {}

    def protocol(self, has_labels: bool) -> Protocol:
        """By default there is one fit, on all the photos and without labels."""
        return Protocol()

    def recipes(self) -> list[Recipe]:
        """The signatures that it starts from, so that a study can compute many runs' together."""
        return []

    def code(self) -> list[type]:
        """The classes whose `fingerprint` covers all that it computes."""
        kinds = [type(recipe.signature) for recipe in self.recipes()]
        features = str(getattr(self.settings, "features", "")).split("+")
        return [type(self), *kinds, *(code for name in features for code in code_of(name))]

    def detector(self) -> Detector | None:
        """What finds the keypoints that it starts from, so that their cost can be counted."""
        return None

    def tokens(self) -> Tokens | None:
        """Those of the network's tokens that it starts from, so that their cost can be counted."""
        sizings = {recipe.feature: recipe.sizing for recipe in self.recipes()}
        if PATCH_TOKENS in sizings:
            return Tokens()
        return Tokens(sizings[CLASS_TOKEN], with_patches=False) if CLASS_TOKEN in sizings else None

    @abstractmethod
    def fit_transform(
        self, photos: Photos, training: np.ndarray, labels: np.ndarray | None
    ) -> np.ndarray:
        """Learn from the photos numbered in `training`, with their `labels`, and encode all."""

    def fit_transform_vectors(
        self, vectors: np.ndarray, training: np.ndarray, cache: Cache
    ) -> np.ndarray:
        """`fit_transform`, from a user's vectors of unit length in place of the photos."""
        raise NotImplementedError

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        """How queries are answered. By default, by the Euclidean distance between rows."""
        return distances_within(rows)


class SearchEncoder(Encoder[Search]):
    """An encoder of photos that it has never seen, which can therefore serve an index.

    Attributes
    ----------
    views : list of View
        All that `fit` learnt. It is what an index stores.
    """

    def __init__(self, settings: Search) -> None:
        super().__init__(settings)
        self.views: list[AnyView] = []

    def protocol(self, has_labels: bool) -> Protocol:
        return Protocol(self.settings.hold_out)

    def fit(self, photos: Photos) -> Self:
        """Learn from some photos. By default there is nothing to learn."""
        return self

    def fit_encode(self, photos: Photos) -> dict[Path, np.ndarray]:
        """`fit`, and give the rows of those photos that it had to encode on the way."""
        self.fit(photos)
        return {}

    def preparation(self) -> Preparation | None:
        """What to do with a batch of pictures before each is encoded."""
        if (tokens := self.tokens()) is None:
            return None
        return lambda pictures: tokens.prepare(list(map(self.shown, pictures)))

    @abstractmethod
    def encode(self, picture: Picture) -> np.ndarray:
        """One photo's row. Zeros for a blank one."""

    def fit_transform(self, photos: Photos, training: np.ndarray, labels: object) -> np.ndarray:
        self.fit(photos.take(training))
        return np.array(list(photos.map(self.encode, "encoding")))

    def vector(self, row: np.ndarray) -> np.ndarray:
        """A row as an index holds it: the product of two is their similarity."""
        return unit_rows(row)

    def shown(self, picture: Picture) -> Picture:
        """The part of a photo that `encode` looks at."""
        return picture

    def ranker(self) -> Ranker | None:
        """What scores the photos for a query, if the product of their vectors does not."""
        return None

    def needs_sketches(self) -> bool:
        """Whether its ranker verifies geometry."""
        return False

    def check_for_index(self) -> None:
        """Refuse settings under which an index could not rank as `evaluate` does."""

    def notes(self) -> list[str]:
        """Where this fit is not what the method's name and settings suggest."""
        return []


@dataclass(frozen=True)
class Method:
    """An entry in the table of methods.

    Attributes
    ----------
    title : str
        Its name in tables and figures.
    settings : type
        A frozen dataclass derived from `Settings`.
    encoder : callable
        From settings to an `Encoder`.
    chapter : str
        The chapter that teaches it. Others run it only if they teach no method of their own.
    needs : str
        A package from an extra, without which it cannot run.
    """

    title: str
    settings: type[Settings]
    encoder: Callable[[Any], Encoder[Any]]
    chapter: str = ""
    needs: str = ""

    @property
    def is_installed(self) -> bool:
        return not self.needs or find_spec(self.needs) is not None
