"""Our encoders beside VLFeat's and scikit-image's: ``python -m benchmarks.signatures``.

One thread, 2,000 RootSIFT descriptors of 64 dimensions from a UKBench photo, 64 words.
"""

import numpy as np
from skimage.feature import fisher_vector

from cbirbook import datasets
from cbirbook.experiments import records
from cbirbook.experiments.timing import interleaved
from cbirbook.retrieval.photos import Photos, describe
from cbirbook.retrieval.views import Recipe, learn
from cbirbook.signatures import SERVE, VLAD, FisherVector
from cbirbook.signatures.sums import softmax_terms, sum_residuals
from cbirbook.vocabulary import add_and_argmax, assign
from tests.oracles import vlfeat
from tests.oracles.mixture import as_sklearn

CALLS = 10  # in a row, so that each rival finds its own data in the processor's cache


def main() -> None:
    if vlfeat.library is None:
        raise SystemExit(vlfeat.MISSING)
    vlfeat.use_one_thread()
    photos = Photos(datasets.load("ukbench").photos[:400:4])
    recipes = [Recipe(kind(), "rootsift") for kind in (VLAD, SERVE, FisherVector)]
    views = learn(photos, recipes)
    vlad, serve, fisher = (view.signature for view in views)
    described = (describe(photos[number], "rootsift") for number in range(len(photos)))
    x = views[0].projection(next(found for found in described if len(found) == 2000))
    centres, powers = vlad.centres_, np.hstack([x, x**2])
    words, scores = assign(x, centres)
    single, double = as_sklearn(fisher), as_sklearn(fisher, np.float64)
    rivals = {
        "VLAD": lambda: vlad.transform([x]),
        "SERVE": lambda: serve.transform([x]),
        "IFV": lambda: fisher.transform([x]),
        "VLFeat VLAD": lambda: vlfeat.vlad(x, centres),
        "VLFeat IFV": lambda: vlfeat.fisher(x, fisher.weights_, fisher.means_, fisher.variances_),
        "scikit-image IFV, float32 mixture": lambda: fisher_vector(x, single, improved=True),
        "scikit-image IFV, float64 mixture": lambda: fisher_vector(x, double, improved=True),
        "bare matrix product": lambda: centres @ x.T,
        "IFV's two matrix products": lambda: (fisher.factors_ @ powers.T) @ powers,
        "step: check for NaN": lambda: np.isfinite(x).all(),
        "step: nearest word": lambda: add_and_argmax(scores, np.zeros(64, np.float32)),
        "step: sum residuals": lambda: sum_residuals(x, words, centres, np.ones(2000, np.float32)),
        "step: softmax": lambda: softmax_terms(scores.copy(), words, 1.0),
        "step: VLAD's fixed cost": lambda: vlad.transform([x[:1]]),
        "step: IFV's fixed cost": lambda: fisher.transform([x[:1]]),
    }
    repeated = {name: lambda f=f: [f() for _ in range(CALLS)] for name, f in rivals.items()}
    rows = [
        {"name": name, "ms": round(1e3 * np.median(seconds) / CALLS, 4)}
        for name, seconds in interleaved(repeated, repeats=50).items()
    ]
    print(records.write("benchmarks", "signatures", rows).read_text())


if __name__ == "__main__":
    main()
