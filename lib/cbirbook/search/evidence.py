"""Is a photo a match: does it show the query's scene or thing, and not merely something like it?

The rule was chosen on Holidays-811, alone and among our other photos.
"""

import math
from typing import NamedTuple

from cbirbook.reranking.shortlist import TRUSTED

#: A photo this close is the query over again, however few keypoints it has.
SAME = 0.95
#: How many times further than chance a similarity must stand out, where nothing is verified.
MARGIN = 1.5
#: And how close it must then be, if it is whitened. Things of one kind stand far out there too.
WHITENED = 0.75


class Evidence(NamedTuple):
    """What is known of a photo, for one query.

    Attributes
    ----------
    inliers : int, or None
        None if the index verifies nothing.
    similarity : float
        In standard deviations above the usual photo.
    closeness : float
        0 for the usual photo, and 1 for the query itself.
    """

    inliers: int | None
    similarity: float
    closeness: float

    def is_match(self, n_photos: int, is_whitened: bool = False) -> bool:
        """Inliers depend on the pair alone, but the best similarity by chance grows with `n_photos`."""
        if self.closeness >= SAME:
            return True
        if self.inliers is not None:
            return self.inliers >= TRUSTED
        if is_whitened and self.closeness < WHITENED:
            return False
        by_chance = math.sqrt(2 * math.log(max(n_photos, 10)))  # the greatest of so many normals
        return self.similarity >= MARGIN * by_chance
