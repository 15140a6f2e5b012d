"""A fitted method, and the form in which an index keeps what it makes of a photo."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cbirbook.reranking import Sketch
from cbirbook.retrieval.method import SearchEncoder
from cbirbook.search import bits, vectors

#: A compact index keeps a longer vector at one bit a dimension.
MOST_BYTES = 8000
#: And so many keypoints, of 24 bytes each.
COMPACT_POINTS = 1000


@dataclass
class Fit:
    """Vectors can be compared only if one fit made them.

    Attributes
    ----------
    method : str
    encoder : SearchEncoder
    is_compact : bool
    n_dimensions : int
    probes : list of ndarray
        What a user's code gave for fixed input when it was fitted, if that is known.
    n_files : int
        In the collection at that time.
    is_complete : bool
        Whether the run that it was made for has been through all of those.
    made_from : int, or None
        The fit with the same views whose photos it takes over, in compact form.
    id : int
        Its number in the file.
    """

    method: str
    encoder: SearchEncoder[Any]
    is_compact: bool
    n_dimensions: int
    probes: list[np.ndarray] = field(default_factory=list)
    n_files: int = 0
    is_complete: bool = False
    made_from: int | None = None
    id: int = 0

    @property
    def has_bits(self) -> bool:
        return self.is_compact and self.n_dimensions > MOST_BYTES

    @cached_property
    def ends(self) -> list[int]:
        """The columns at which the parts end that are scored apart."""
        ranker = self.encoder.ranker()
        return ranker.ends.tolist() if ranker else [self.n_dimensions]

    def code_of(self, vector: np.ndarray) -> bytes:
        if self.has_bits:
            return bits.code_of(vector, self.ends)
        return vectors.code_of(*vectors.quantize(vector))


def as_stored(sketch: Sketch, is_compact: bool) -> Sketch:
    return sketch.compact(COMPACT_POINTS) if is_compact else sketch
