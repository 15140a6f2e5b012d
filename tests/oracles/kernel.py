"""The context-dependent kernel, transcribed literally."""

import numpy as np
from scipy.linalg import block_diag


def literal_rho(a, edges_a, b, edges_b, alpha=1e-4, beta=0.1, n_iter=2):
    nodes, m = np.vstack([a, b]).astype(float), len(a)
    D = ((nodes[:, None] - nodes[None]) ** 2).sum(axis=2)
    T = block_diag(edges_a, edges_b).astype(float)
    K = np.exp(-D / beta) / np.exp(-D / beta).sum()
    for _ in range(n_iter):
        G = np.exp(-D / beta + alpha / beta * T @ K @ T)
        K = G / G.sum()
    return K[:m, :m].sum() + K[m:, m:].sum() - 2 * K[:m, m:].sum()
