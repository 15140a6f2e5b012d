"""Rank a user's own vectors as they are."""

import numpy as np

from cbirbook.metrics import distances_within
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Distances, Encoder, Method
from cbirbook.retrieval.photos import Photos
from cbirbook.retrieval.settings import Settings


class Cosine(Encoder[Settings]):
    takes_vectors = True

    def fit_transform(self, photos: Photos, training: np.ndarray, labels: object) -> np.ndarray:
        raise ValueError("name a method, or give vectors of your own")

    def fit_transform_vectors(
        self, vectors: np.ndarray, training: np.ndarray, cache: Cache
    ) -> np.ndarray:
        return vectors

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        return distances_within(rows, lambda queries, others: -queries @ others.T)


COSINE = Method("cosine", Settings, Cosine)
