"""The experiments of the chapter on SERVE."""

from functools import partial
from typing import Any

from cbirbook.datasets import Dataset
from cbirbook.experiments.encoding import FEATURES, Recipe, learn
from cbirbook.experiments.extraction import describe
from cbirbook.experiments.pipelines.signatures import SIGNATURES
from cbirbook.experiments.studies.plan import INSTANCE_SETS, SEEDS, Experiment, grid, variants
from cbirbook.experiments.timing import interleaved

ABLATION: dict[str, dict[str, Any]] = {
    "equation 3 as printed": {"normalization": "none"},
    "L2": {"normalization": "l2"},
    "L2, without 1/|C|": {"normalization": "l2", "average": False},
    "power and L2": {"normalization": "power"},
    "default": {},
    "without 1/|C|": {"average": False},
    "without φ": {"soft": False},
    "without equalising": {"equalize": "none"},
    "without either": {"soft": False, "equalize": "none"},
    "spread of each image": {"equalize": "image"},
}


def time_encoding(dataset: Dataset) -> list[dict[str, Any]]:
    """Milliseconds per image from descriptors to signature, in 15 rounds over 20 photos."""
    rows = []
    photos = dataset.photos[:: max(1, len(dataset) // 100)]
    for feature in FEATURES:
        projection, fitted = learn(
            photos, [Recipe(kind(), feature) for kind in SIGNATURES.values()]
        )
        images = [projection(describe(photo, feature)) for photo in photos[::5][:20]]
        rivals = {
            name: partial(signature.transform, images)
            for name, signature in zip(SIGNATURES, fitted, strict=True)
        }
        rows += [
            {
                "method": name,
                "features": feature,
                "ms": (1e3 * times / len(images)).round(4).tolist(),
            }
            for name, times in interleaved(rivals, repeats=15).items()
        ]
    return rows


_EVERY: dict[str, Any] = {"features": list(FEATURES), "seed": SEEDS}
EXPERIMENTS = [
    Experiment("table1", INSTANCE_SETS, grid(list(SIGNATURES), **_EVERY)),
    Experiment("table2", INSTANCE_SETS, measure=time_encoding),
    Experiment("ablation", INSTANCE_SETS, variants("serve", ABLATION, **_EVERY)),
    Experiment(
        "figure5", ["holidays"], grid(list(SIGNATURES), n_words=[16, 32, 64, 128, 256], seed=SEEDS)
    ),
    Experiment(
        "bandwidth", ["holidays"], grid("serve", bandwidth=[1 / 64, 1 / 16, 0.25, 1.0], **_EVERY)
    ),
    Experiment(
        "vocabulary",
        ["holidays"],
        grid(["vlad", "serve"], vocabulary=["", "ukbench"], adapt=[False, True], **_EVERY),
        needs=["ukbench"],
    ),
]
