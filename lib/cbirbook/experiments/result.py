"""What a run found: where it ranked every match, and the scores that follow from that."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cbirbook.datasets import Dataset
from cbirbook.metrics import area_under_ranks

#: So many of each query's results are kept, as is the custom at TREC.
DEPTH = 1000
_TOP = 10


@dataclass(frozen=True, repr=False)
class Result:
    """One run.

    Attributes
    ----------
    dataset : Dataset
        With the split that the run's seed drew, if the protocol draws one.
    method : str
    settings : dict
        All of them, defaults included.
    per_query : ndarray of shape (n_queries,)
        Average precision in percent, or the N-S score.
    rankings : list of ndarray
        Each query's first 1,000 images, without its junk.
    matches, ranks : list of ndarray
        All of each query's matches, from the best placed to the worst, and their ranks from 1.
    is_blank : ndarray of shape (n_queries,)
        A blank query has no answer. Whatever its ranks, it scores 0 by every measure.
    details : dict
        What the method reports of itself, such as its number of dimensions.
    build_seconds, rank_seconds : float
        Processor time, summed over cores. What came from the cache took none.
    """

    dataset: Dataset
    method: str
    settings: dict[str, Any]
    per_query: np.ndarray
    rankings: list[np.ndarray]
    matches: list[np.ndarray]
    ranks: list[np.ndarray]
    is_blank: np.ndarray
    details: dict[str, Any]
    build_seconds: float
    rank_seconds: float

    @property
    def score(self) -> float:
        """mAP in percent, or the mean N-S score."""
        return float(np.average(self.per_query, weights=self.dataset.weights))

    @property
    def top(self) -> list[np.ndarray]:
        """Each query's first ten images."""
        return [ranking[:_TOP] for ranking in self.rankings]

    def recall_at(self, k: int) -> float:
        """The share of a query's matches that are among its first `k` results, in percent."""
        return self._percent(self._found(k) / self._n_matches)

    def success_at(self, k: int) -> float:
        """The percentage of queries with a match among the first `k`. Some fields call it recall."""
        return self._percent(self._found(k) > 0)

    def precision_at(self, k: int, capped: bool = False) -> float:
        """The share of matches among the first `k` results, in percent.

        If `capped`, the count stops at a query's last match, as in the revisited sets' mP@k.
        """
        last = np.array([ranks[-1] for ranks in self.ranks])
        return self._percent(self._found(k) / (np.minimum(k, last) if capped else k))

    def mean_average_precision(self, method: Literal["trapezoid", "step"] = "trapezoid") -> float:
        """mAP in percent, by either formula, whichever the set uses. TREC's tools use "step"."""
        return self._percent(np.array([area_under_ranks(r - 1, method) for r in self.ranks]))

    def precision_recall(self, n_levels: int = 101) -> tuple[np.ndarray, np.ndarray]:
        """Levels of recall from 0 to 100, and the mean interpolated precision at each.

        That is a query's best precision at that recall or any higher.
        """
        if n_levels < 2:
            raise ValueError(f"n_levels must be at least 2, not {n_levels}")
        steps = np.arange(n_levels)
        curves = np.empty((len(self.ranks), n_levels))
        for curve, ranks in zip(curves, self.ranks, strict=True):
            precisions = np.arange(1, len(ranks) + 1) / ranks
            best_from_here = np.maximum.accumulate(precisions[::-1])[::-1]
            n_needed = -(-steps * len(ranks) // (n_levels - 1))  # rounded up
            curve[:] = best_from_here[n_needed.clip(1) - 1]
        return np.linspace(0, 100, n_levels), np.array(list(map(self._percent, curves.T)))

    def __repr__(self) -> str:
        text = f"{self.title} on {self.dataset.title}: {self.score:.2f} {self.dataset.metric}"
        return f"{text} ({self.details['caveat']})" if "caveat" in self.details else text

    @property
    def title(self) -> str:
        """The method's name, and that of any vectors that it was given."""
        vectors = self.details.get("vectors", self.method)
        return self.method if vectors == self.method else f"{self.method} of {vectors}"

    @property
    def _n_matches(self) -> np.ndarray:
        return np.array(list(map(len, self.ranks)))

    def _found(self, k: int) -> np.ndarray:
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        return np.array([np.searchsorted(ranks, k, "right") for ranks in self.ranks])

    def _percent(self, shares: np.ndarray) -> float:
        return 100 * float(np.average(shares * ~self.is_blank, weights=self.dataset.weights))
