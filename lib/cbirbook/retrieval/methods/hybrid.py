"""`hybrid`: `best`, with the network's tokens in place of colour and texture."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from cbirbook.retrieval.fused import STANDOUT_MEANING
from cbirbook.retrieval.method import Method
from cbirbook.retrieval.methods.best import Best, BestSettings
from cbirbook.retrieval.methods.signatures import SIGNATURES, SignatureName
from cbirbook.retrieval.multiview import FEATURES_MEANING, Features
from cbirbook.retrieval.photos import CLASS_TOKEN, PATCH_TOKENS, Feature
from cbirbook.retrieval.settings import Count, Positive, fitting, querying
from cbirbook.signatures import Signature


@dataclass(frozen=True)
class HybridSettings(BestSettings):
    FORMERLY: ClassVar[Mapping[str, object]] = {}

    n_words: Count = fitting(64, "the words of each descriptor but RootSIFT and the patch tokens")
    features: Features = fitting(f"{PATCH_TOKENS}+{CLASS_TOKEN}+rootsift", FEATURES_MEANING)
    standout: Positive | None = querying(5.0, STANDOUT_MEANING)
    patch_signature: SignatureName = fitting("fisher", "the signature of the patch tokens")
    patch_words: Count = fitting(16, "the words of the patch tokens")


class Hybrid(Best[HybridSettings]):
    def signature_for(self, feature: Feature) -> Signature:
        settings = self.settings
        if feature == PATCH_TOKENS:
            return SIGNATURES[settings.patch_signature](n_words=settings.patch_words)
        return super().signature_for(feature)

    def weights(self, feature: Feature) -> tuple[float, float]:
        """Where subjects are few, the patches' words are the subjects, and residuals lose them."""
        return {CLASS_TOKEN: (2, 2), PATCH_TOKENS: (1, 0)}.get(feature, (1, 1))


HYBRID = Method("hybrid", HybridSettings, Hybrid, needs="transformers")
