"""The experiments of the chapter on DINOv2. All need the extra of that name."""

from collections.abc import Sequence
from typing import Any

from cbirbook.chapters import EVERY_SET
from cbirbook.experiments import METHODS
from cbirbook.experiments.plan import SEEDS, Experiment, Run, Variant, cumulative, grid, variants
from cbirbook.features.network import N_PATCHES
from cbirbook.retrieval.methods.dinov2 import Dinov2Settings
from cbirbook.retrieval.photos import CLASS_TOKEN, PATCH_TOKENS

SIGNATURES = ["bovw", "vlad", "fisher", "serve"]
_PATCHES: dict[str, Any] = {"features": PATCH_TOKENS, "seed": SEEDS}
_CLASS: dict[str, Any] = {"features": CLASS_TOKEN, "seed": SEEDS}

_BASELINE = [
    Variant("squashed", "squashed to 224 × 224", **Dinov2Settings.FORMERLY),
    Variant("shaped", "its own shape, 576 patches", n_patches=N_PATCHES, keep_shape=True),
    Variant("whitened", "whitened", whiten=True, standout=None),
    Variant("tiers", "two tiers: the method dinov2", standout=Dinov2Settings().standout, trim=True),
]
_EMBEDDINGS = [
    Variant("plain", "the class token", method="dinov2", whiten=False, trim=False, seed=SEEDS),
    Variant("egf", "through EGF", method="egf", **_CLASS),
    Variant("lgf", "through LGF", method="lgf", **_CLASS),
    Variant("tuned", "through LGF, ε = 0.9", method="lgf", energy=0.9, **_CLASS),
    Variant("whitened", "whitened, in two tiers", method="dinov2", seed=SEEDS),
]
_NETWORK = f"{PATCH_TOKENS}+{CLASS_TOKEN}"
_ADDITIONS = [
    Variant("network", "class token and patch tokens", features=_NETWORK),
    Variant("rootsift", "and RootSIFT", features=f"{_NETWORK}+rootsift"),
    Variant("dense", "and colour and texture", features=f"{_NETWORK}+all+even-lcs+soft-lbp"),
]
_VERIFYING = [
    Variant("dinov2", "dinov2, with verification", method="dinov2", shortlist=30),
    Variant("unexpanded", "hybrid, with no expansion", method="hybrid", expand=False),
]


def _experiment(
    name: str, datasets: Sequence[str], runs: Sequence[Run], needs: Sequence[str] = ()
) -> Experiment:
    return Experiment(name, datasets, runs, needs=needs, installed=METHODS["dinov2"].is_installed)


EXPERIMENTS = [
    _experiment("signatures", EVERY_SET, grid(SIGNATURES, n_words=[16, 64], **_PATCHES)),
    _experiment(
        "serve-tuning",
        ["holidays"],
        grid(
            "serve",
            bandwidth=[1 / 16, 0.25, 1.0],
            normalization=["intra", "power", "l2"],
            **_PATCHES,
        ),
    ),
    _experiment(
        "borrowed-words",
        ["sival"],
        grid(SIGNATURES, vocabulary="holidays-811", **_PATCHES),
        needs=["holidays-811"],
    ),
    _experiment(
        "resolution",
        ["holidays"],
        grid("dinov2", n_patches=[256, N_PATCHES, 1024], whiten=[False, True]),
    ),
    _experiment("baseline", EVERY_SET, variants(cumulative(_BASELINE), method="dinov2")),
    _experiment("graphs", EVERY_SET, variants(_EMBEDDINGS)),
    _experiment(
        "graph-tuning",
        ["holidays"],
        grid("lgf", bandwidth=[0.25, 0.5, 1.0, 2.0], energy=[0.7, 0.8, 0.9, 0.99], **_CLASS),
    ),
    _experiment(
        "additions", EVERY_SET, variants(_ADDITIONS, method="hybrid", shortlist=0, seed=SEEDS)
    ),
    _experiment("verifying", EVERY_SET, variants(_VERIFYING)),
]
