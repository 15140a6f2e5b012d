"""Local discriminant embedding, transcribed literally with dense matrices."""

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist


def literal_axes(points, labels, n_components, k, ridge):
    distances, X = cdist(points, points), points.T.astype(float)

    def scatter(allowed):
        W = np.zeros_like(distances)
        for i in range(len(points)):
            order = np.argsort(distances[i], kind="stable")
            for j in order[allowed[i, order] & (order != i)][:k]:
                W[i, j] = W[j, i] = 1
        return X @ (np.diag(W.sum(axis=1)) - W) @ X.T

    same = labels[:, None] == labels
    within = scatter(same)
    within += ridge * np.trace(within) / len(X) * np.eye(len(X))
    return scipy.linalg.eigh(scatter(~same), within)[1][:, ::-1][:, :n_components]
