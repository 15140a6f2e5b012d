"""`hybrid`: `best`, with the network's tokens in place of colour and texture."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from cbirbook.retrieval.fused import AXES_MEANING
from cbirbook.retrieval.method import Method
from cbirbook.retrieval.methods.best import Best, BestSettings
from cbirbook.retrieval.multiview import FEATURES_MEANING, Features
from cbirbook.retrieval.photos import CLASS_TOKEN, PATCH_TOKENS, Feature
from cbirbook.retrieval.settings import Count, Whole, fitting


@dataclass(frozen=True)
class HybridSettings(BestSettings):
    FORMERLY: ClassVar[Mapping[str, object]] = {}

    n_axes: Whole = fitting(64, AXES_MEANING)
    n_words: Count = fitting(32, "the words of each descriptor but RootSIFT")
    # The patches come first, so that the class token is found in the cache with them.
    features: Features = fitting(f"{PATCH_TOKENS}+{CLASS_TOKEN}+rootsift", FEATURES_MEANING)


class Hybrid(Best):
    def weight(self, feature: Feature) -> float:
        return 2 if feature == CLASS_TOKEN else 1


HYBRID = Method("hybrid", HybridSettings, Hybrid, needs="transformers")
