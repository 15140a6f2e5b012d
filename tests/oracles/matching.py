"""Hamming embedding with weak geometry, and ASMK*, one pair of descriptors at a time."""

import math

import numpy as np
from scipy.spatial.distance import cdist


def literal_he(query, collection, centres, axes, max_distance, smoothing):
    """Each image's score. `smoothing` is odd, or None for no geometry."""

    def words(image):
        return cdist(image.descriptors, centres).argmin(axis=1)

    pooled = np.vstack([image.descriptors for image in collection])
    pooled_words = np.concatenate([words(image) for image in collection])
    medians = {w: np.median(pooled[pooled_words == w] @ axes, axis=0) for w in set(pooled_words)}
    idf = {
        w: math.log(len(collection) / sum(w in words(image) for image in collection))
        for w in medians
    }

    def keypoints(image):
        for x, w, angle, size in zip(
            image.descriptors, words(image), image.angle, image.size, strict=True
        ):
            if w in medians:
                pose = int(np.degrees(angle) / 5.625), int(4 * math.log2(size))
                yield w, x @ axes > medians[w], *pose

    def length(image):
        return math.hypot(*((words(image) == w).sum() * idf[w] for w in idf))

    def score(image):
        matches = [
            (idf[w] ** 2, angle2 - angle, scale2 - scale)
            for w, bits, angle, scale in keypoints(query)
            for w2, bits2, angle2, scale2 in keypoints(image)
            if w == w2 and (bits != bits2).sum() <= max_distance
        ]
        votes = sum(weight for weight, _, _ in matches)
        if smoothing:
            reach = smoothing // 2
            by_angle = max(
                sum(weight for weight, a, _ in matches if (a - turn + reach) % 64 < smoothing)
                for turn in range(64)
            )
            by_scale = max(
                sum(weight for weight, _, s in matches if abs(s - growth) <= reach)
                for growth in range(-31, 32)
            )
            votes = min(by_angle, by_scale)
        return votes / (length(query) * length(image))

    return [score(image) for image in collection]


def literal_asmk(query, collection, centres, axes, selectivity, n_assignments):
    def signs(image, k):
        nearest = np.argsort(cdist(image, centres))[:, :k]
        return {
            w: np.sign((image[(nearest == w).any(axis=1)] - centres[w]).sum(axis=0) @ axes)
            for w in np.unique(nearest)
        }

    asked = signs(query, n_assignments)

    def score(held):
        agreements = [float((asked[w] * held[w]).sum()) / len(axes) for w in asked if w in held]
        return sum(u**selectivity for u in agreements if u > 0) / math.sqrt(len(asked) * len(held))

    return [score(signs(image, 1)) for image in collection]


class PackageAsmk:
    """The `asmk` package, through its own top-level steps, on given words."""

    def __init__(self, centres, selectivity, n_assignments):
        from asmk import asmk_method, codebook, index

        book = codebook.Codebook(index.FaissL2Index(), size=len(centres))
        book.index(centres)
        self.building = {
            "kernel": {"binary": True},
            "ivf": {"use_idf": False},
            "quantize": {"multiple_assignment": 1},
            "aggregate": {},
        }
        self.querying = {
            "quantize": {"multiple_assignment": n_assignments},
            "aggregate": {},
            "search": {"topk": None},
            "similarity": {"similarity_threshold": 0.0, "alpha": selectivity},
        }
        self.untrained = asmk_method.ASMKMethod({}, {}, codebook=book)

    def build(self, collection):
        self.built = self.untrained.build_ivf(*_columns(collection), step_params=self.building)
        return self

    def similarities(self, queries):
        _, _, ranks, scores = self.built.query_ivf(*_columns(queries), step_params=self.querying)
        return np.take_along_axis(scores, np.argsort(ranks), axis=1)


def _columns(images):
    return np.vstack(images), np.repeat(np.arange(len(images)), list(map(len, images)))
