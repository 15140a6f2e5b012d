"""A fitted Fisher vector's mixture, in the form that scikit-image takes."""

import numpy as np
from sklearn.mixture import GaussianMixture


def as_sklearn(fisher, dtype=np.float32):
    mixture = GaussianMixture(fisher.n_words, covariance_type="diag")
    mixture.weights_, mixture.means_ = fisher.weights_.astype(dtype), fisher.means_.astype(dtype)
    mixture.covariances_ = fisher.variances_.astype(dtype)
    mixture.precisions_cholesky_ = mixture.covariances_**-0.5
    return mixture
