"""`bovw`, `vlad`, `fisher` and `serve`: rank by the Euclidean distance between signatures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from cbirbook.features.keypoints import MAX_KEYPOINTS
from cbirbook.retrieval.method import Method, SearchSettings
from cbirbook.retrieval.multiview import (
    FEATURES_MEANING,
    Features,
    MultiView,
    WordSettings,
    features_in,
)
from cbirbook.retrieval.settings import DatasetName, Positive, Registered, Whole, fitting
from cbirbook.retrieval.views import Recipe
from cbirbook.signatures import SERVE, VLAD, BoVW, FisherVector, Signature
from cbirbook.signatures.base import Normalization

#: The four that the SERVE paper compares, and any that a user registers.
SIGNATURES: dict[str, Callable[..., Signature]] = {
    "bovw": BoVW,
    "vlad": VLAD,
    "fisher": FisherVector,
    "serve": SERVE,
}
SignatureName = Annotated[str, Registered(SIGNATURES.keys)]
_ADAPT = "move the residuals' origins to the searched collection's own means"
_NORMALIZATION = "to unit length, after signed square roots (`power`) or word by word (`intra`)"


@dataclass(frozen=True)
class SignatureSettings(WordSettings, SearchSettings):
    features: Features = fitting("rootsift", FEATURES_MEANING)
    vocabulary: DatasetName = fitting("", "another data set to learn the words from")
    max_keypoints: Annotated[int, Field(ge=1, le=MAX_KEYPOINTS)] = fitting(
        MAX_KEYPOINTS, "RootSIFT describes only so many of a photo's strongest keypoints"
    )


@dataclass(frozen=True)
class ResidualSettings(SignatureSettings):
    adapt: bool = fitting(False, _ADAPT)


@dataclass(frozen=True)
class BovwSettings(SignatureSettings):
    tfidf: bool = fitting(False, "weight a word by how few photos hold it in the training sample")
    normalization: Normalization = fitting("power", _NORMALIZATION)


@dataclass(frozen=True)
class VladSettings(ResidualSettings):
    adapt: bool = fitting(True, _ADAPT)
    normalization: Normalization = fitting("intra", _NORMALIZATION)


@dataclass(frozen=True)
class FisherSettings(SignatureSettings):
    n_iter: Whole = fitting(25, "rounds of expectation–maximisation, starting from k-means")
    normalization: Normalization = fitting("power", _NORMALIZATION)


@dataclass(frozen=True)
class ServeSettings(ResidualSettings):
    bandwidth: Positive = fitting(0.25, "σ², as a share of the mean squared quantisation error")
    soft: bool = fitting(True, "weight each residual by its confidence, φ")
    equalize: Literal["learnt", "image", "none"] = fitting(
        "learnt", "whose spread σᵢ a residual is divided by"
    )
    average: bool = fitting(True, "divide each word's sum by its number of descriptors")
    normalization: Normalization = fitting("intra", _NORMALIZATION)


class Signatures(MultiView[SignatureSettings]):
    """One kind of signature, of each descriptor that ``features`` names."""

    def __init__(self, kind: type[Signature], settings: SignatureSettings) -> None:
        super().__init__(settings)
        self._kind = kind

    def recipes(self) -> list[Recipe]:
        settings = self.settings
        signature = self._kind(**settings.taken_by(self._kind))
        shared = (settings.seed, settings.sample_size, settings.vocabulary)
        adapt = isinstance(settings, ResidualSettings) and settings.adapt
        return [
            Recipe(signature, feature, *shared, adapt, settings.max_keypoints)
            for feature in features_in(settings.features)
        ]


def by_signature(title: str, kind: type[Signature], settings: type[SignatureSettings]) -> Method:
    """The method that ranks by this signature."""
    return Method(title, settings, partial(Signatures, kind), chapter="serve")


BY_BOVW = by_signature("BoVW", BoVW, BovwSettings)
BY_VLAD = by_signature("VLAD+", VLAD, VladSettings)
BY_FISHER = by_signature("IFV", FisherVector, FisherSettings)
BY_SERVE = by_signature("SERVE", SERVE, ServeSettings)
