"""`best`: what the book's lessons add up to, with no labels and no pretrained network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field

from cbirbook.images import MAX_SIDE
from cbirbook.retrieval.fused import Fused, FusedSettings
from cbirbook.retrieval.method import Method
from cbirbook.retrieval.methods.signatures import SIGNATURES, SignatureName
from cbirbook.retrieval.multiview import FEATURES_MEANING, Features, WordSettings, features_in
from cbirbook.retrieval.photos import Feature
from cbirbook.retrieval.settings import Count, fitting
from cbirbook.retrieval.views import Recipe
from cbirbook.signatures import SERVE

Side = Annotated[int, Field(ge=64, le=MAX_SIDE)]


@dataclass(frozen=True)
class BestSettings(FusedSettings, WordSettings):
    FORMERLY: ClassVar[Mapping[str, object]] = {
        "features": "all",
        "trim": False,
        "rescale": False,
        "standout": None,
        "skip_stamps": False,
        "expand_weight": 1.0,
    }
    FOR_AN_INDEX: ClassVar[Mapping[str, object]] = {"longest_side": 640}

    n_words: Count = fitting(64, "the words of each descriptor but RootSIFT")
    features: Features = fitting("all+even-lcs+soft-lbp", FEATURES_MEANING)
    sift_signature: SignatureName = fitting("fisher", "the signature of RootSIFT")
    sift_words: Count = fitting(256, "the words of RootSIFT")
    longest_side: Side = fitting(
        MAX_SIDE, "a longer picture is scaled down to it, which saves time; 640 in a new index"
    )


class Best(Fused[BestSettings]):
    def recipes(self) -> list[Recipe]:
        """The signature that suits each descriptor."""
        settings = self.settings
        for_sift = SIGNATURES[settings.sift_signature](n_words=settings.sift_words)
        sampling = (settings.seed, settings.sample_size)
        return [
            Recipe(for_sift if name == "rootsift" else SERVE(settings.n_words), name, *sampling)
            for name in features_in(settings.features)
        ]

    def longest_side(self) -> int:
        return self.settings.longest_side

    def weight(self, feature: Feature) -> float:
        return 2.5 if feature == "rootsift" else 1


BEST = Method("best", BestSettings, Best)
