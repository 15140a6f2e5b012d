"""A fitted Fisher vector's mixture, in the form that scikit-image takes."""

from sklearn.mixture import GaussianMixture


def as_sklearn(fisher):
    mixture = GaussianMixture(fisher.n_words, covariance_type="diag")
    mixture.weights_, mixture.means_ = fisher.weights_.astype("f4"), fisher.means_
    mixture.covariances_, mixture.precisions_cholesky_ = fisher.variances_, fisher.variances_**-0.5
    return mixture
