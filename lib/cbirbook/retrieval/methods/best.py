"""`best`: what the book's lessons add up to, with no labels and no pretrained network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from cbirbook.retrieval.fused import Fused, FusedSettings
from cbirbook.retrieval.method import Method
from cbirbook.retrieval.methods.signatures import SIGNATURES, SignatureName
from cbirbook.retrieval.multiview import FEATURES_MEANING, Features, WordSettings, features_in
from cbirbook.retrieval.photos import Feature
from cbirbook.retrieval.settings import Count, fitting
from cbirbook.retrieval.views import Recipe
from cbirbook.signatures import SERVE, Signature


@dataclass(frozen=True)
class BestSettings(FusedSettings, WordSettings):
    FORMERLY: ClassVar[Mapping[str, object]] = {
        "features": "all",
        "trim": False,
        "per_query": False,
        "standout": None,
        "skip_stamps": False,
        "expand_weight": 1.0,
    }

    n_words: Count = fitting(64, "the words of each descriptor but RootSIFT")
    features: Features = fitting("rootsift+even-lcs+soft-lbp", FEATURES_MEANING)
    sift_signature: SignatureName = fitting("fisher", "the signature of RootSIFT")
    sift_words: Count = fitting(256, "the words of RootSIFT")


OfBest = TypeVar("OfBest", bound=BestSettings)


class Best(Fused[OfBest]):
    def recipes(self) -> list[Recipe]:
        settings = self.settings
        return [
            Recipe(self.signature_for(feature), feature, settings.seed, settings.sample_size)
            for feature in features_in(settings.features)
        ]

    def signature_for(self, feature: Feature) -> Signature:
        """The one that suits this descriptor."""
        settings = self.settings
        if feature == "rootsift":
            return SIGNATURES[settings.sift_signature](n_words=settings.sift_words)
        return SERVE(settings.n_words)

    def weights(self, feature: Feature) -> tuple[float, float]:
        """RootSIFT counts as much as colour and texture together, as it bears change best."""
        return (2, 2) if feature == "rootsift" else (1, 1)


BEST = Method("best", BestSettings, Best)
