"""Fixed words, in place of k-means, of the PCA before it, and of the clustering of graphs.

Another processor rounds differently, and clustering turns that into another vocabulary, which moves
a score as far as a wrong method would. With the words fixed, what is left can be held tightly.
"""

from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from cbirbook.graphwords import words

FILE = Path(__file__).with_name("files") / "fixed-words.npz"


def install(may_learn=False):
    """Patch the library. With `may_learn`, what is not stored yet is learnt and added."""

    def fixed(name, learn):
        stored = dict(np.load(FILE)) if FILE.exists() else {}
        if name not in stored:
            assert may_learn, f"no {name} are stored: run the chapters with --store-scores"
            stored[name] = learn().astype(np.float16)
            np.savez_compressed(FILE, **stored)
        return stored[name].astype(np.float32)

    def fit_words(self, X, fit=KMeans.fit):
        name = f"words-{self.n_clusters}x{X.shape[1]}"
        self.cluster_centers_ = fixed(name, lambda: fit(self, X).cluster_centers_)
        return self

    def fit_axes(self, X, fit=PCA.fit):
        self.components_ = fixed("axes", lambda: fit(self, X).components_)
        self.mean_ = fixed("means", lambda: X.mean(axis=0))
        return self

    def evenly_spaced(dissimilarities, sizes, linkage):
        return [np.arange(size) * len(dissimilarities) // size for size in sizes]

    KMeans.fit = fit_words
    PCA.fit = fit_axes
    words.medians = evenly_spaced
