"""The experiments of the chapter on SERVE."""

from functools import partial
from typing import Any

from cbirbook.chapters import INSTANCE_SETS, SIDES, readings
from cbirbook.datasets import Dataset
from cbirbook.experiments.plan import SEEDS, Experiment, Variant, at_sizes, grid, reread, variants
from cbirbook.experiments.timing import interleaved
from cbirbook.features.keypoints import MAX_KEYPOINTS
from cbirbook.retrieval.methods.signatures import SIGNATURES
from cbirbook.retrieval.photos import FEATURES, Photos
from cbirbook.retrieval.views import Recipe, learn

READINGS = readings("serve")
#: Those that change the keypoints, and so every signature of RootSIFT. The others change SERVE alone.
_SPARSE = [reading for reading in READINGS if reading.settings["max_keypoints"] < MAX_KEYPOINTS]
_NORMALISATIONS = [reading for reading in READINGS[1:] if reading not in _SPARSE]
_KEYPOINTS = [reading.settings["max_keypoints"] for reading in _SPARSE]

ABLATION = [
    Variant("as-printed", "equation 3 as printed", normalization="none"),
    Variant("multiplied", "the same, × |Cᵢ|", normalization="none", average=False),
    Variant("l2", "L2", normalization="l2"),
    Variant("l2-summed", "L2, × |Cᵢ|", normalization="l2", average=False),
    Variant("power", "power and L2", normalization="power"),
    Variant("power-summed", "power and L2, × |Cᵢ|", normalization="power", average=False),
    Variant("default", "default"),
    Variant("summed", "× |Cᵢ|", average=False),
    Variant("hard", "without φ", soft=False),
    Variant("unequalised", "without equalising", equalize="none"),
    Variant("neither", "without either", soft=False, equalize="none"),
    Variant("image-spread", "spread of each image", equalize="image"),
]


def time_encoding(dataset: Dataset) -> list[dict[str, Any]]:
    """Milliseconds per image from descriptors to signature, in 15 rounds over 20 photos."""
    rows = []
    photos = Photos(dataset.photos[:: max(1, len(dataset) // 100)])
    timed = range(len(photos))[::5][:20]
    for feature in FEATURES:
        views = learn(photos, [Recipe(kind(), feature) for kind in SIGNATURES.values()])
        images = [views[0].descriptors(photos[number]) for number in timed]
        rivals = {
            name: partial(view.signature.transform, images)
            for name, view in zip(SIGNATURES, views, strict=True)
        }
        for name, seconds in interleaved(rivals, repeats=15).items():
            ms = 1e3 * seconds / len(images)
            rows.append({"method": name, "features": feature, "ms": ms.round(4).tolist()})
    return rows


_EVERY: dict[str, Any] = {"features": list(FEATURES), "seed": SEEDS}
_SIZES: dict[str, Any] = {"n_words": [16, 32, 64, 128, 256], "seed": SEEDS}
_TABLE1 = grid(list(SIGNATURES), **_EVERY)

EXPERIMENTS = [
    Experiment("table1", INSTANCE_SETS, _TABLE1),
    Experiment(
        "table1-readings",
        INSTANCE_SETS,
        reread(grid("serve", **_EVERY), _NORMALISATIONS)
        + grid(list(SIGNATURES), max_keypoints=[*_KEYPOINTS, 30], seed=SEEDS),
    ),
    Experiment("resolution", ["ukbench"], at_sizes(_TABLE1, SIDES)),
    Experiment("table2", INSTANCE_SETS, measure=time_encoding),
    Experiment("ablation", INSTANCE_SETS, variants(ABLATION, method="serve", **_EVERY)),
    Experiment("figure5", ["holidays"], grid(list(SIGNATURES), **_SIZES)),
    Experiment(
        "figure5-readings",
        ["holidays"],
        reread(grid("serve", **_SIZES), _NORMALISATIONS)
        + grid(list(SIGNATURES), max_keypoints=_KEYPOINTS, **_SIZES),
    ),
    Experiment(
        "bandwidth", ["holidays"], grid("serve", bandwidth=[1 / 64, 1 / 16, 0.25, 1.0], **_EVERY)
    ),
    Experiment(
        "vocabulary",
        ["holidays"],
        grid(["vlad", "serve"], vocabulary=["", "ukbench-800"], adapt=[False, True], **_EVERY),
        needs=["ukbench-800"],
    ),
]
