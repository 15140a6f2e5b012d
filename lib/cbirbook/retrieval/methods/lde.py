"""`lde`: local discriminant embedding with negative voting, under three protocols."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.sparse.csgraph import connected_components

from cbirbook.features import sift
from cbirbook.manifold import neighbour_graph
from cbirbook.metrics import distances_within, unit_rows
from cbirbook.retrieval.cache import Arrays
from cbirbook.retrieval.method import Distances, Encoder, Method, Protocol
from cbirbook.retrieval.own import DESCRIPTORS, code_of
from cbirbook.retrieval.photos import Detector, Photos, Picture, describe
from cbirbook.retrieval.settings import Count, NonNegative, Registered, Settings, fitting, querying
from cbirbook.retrieval.views import Recipe, signatures
from cbirbook.signatures import SERVE
from cbirbook.voting import ClassVoter, Tally, rank_distance, standardize
from cbirbook.voting.ranking import Ties
from cbirbook.voting.tally import Scheme
from cbirbook.voting.voter import Projection

#: On a larger collection each photo keeps only its strongest keypoints, which bounds the memory.
MAX_DESCRIPTORS = 3_000_000

#: The paper's literal setting, with our plainest reading of what it leaves open.
PAPER: dict[str, Any] = {
    "features": "sift",
    "ridge": 0.01,
    "scheme": "half",
    "weight": 1.0,
    "absent": 0.0,
    "standardize": False,
    "ranking": "g2",
}

LdeFeature = Annotated[str, Registered(lambda: ["sift", "rootsift", *DESCRIPTORS])]


@dataclass(frozen=True)
class LdeSettings(Settings):
    PRESETS: ClassVar[Mapping[str, Mapping[str, object]]] = {"paper": PAPER}

    preset: Literal["default", "paper"] = fitting(
        "default", "`paper` makes its setting the defaults"
    )
    protocol: Literal["held-out", "queries-in-training", "no-labels"] = fitting(
        "held-out", "what the fit sees; on a set with no classes, `held-out` runs as `no-labels`"
    )
    pre_classification: Literal["image", "neighbours"] = fitting(
        "image", "without labels, a class is one photo, or mutual neighbours by SERVE"
    )
    features: LdeFeature = fitting("rootsift", "the local descriptor")
    n_clusters: Count = fitting(975, "clusters of descriptors, each with a projection of its own")
    projection: Projection = fitting("lde", "how each cluster is projected")
    n_components: Count = fitting(60, "the dimensions that a projection keeps")
    n_neighbours: Count = fitting(4, "k, each descriptor's links in the two graphs")
    ridge: NonNegative = fitting(
        3.0, "added to the scatter within classes, so that it has an inverse"
    )
    own_votes: bool = fitting(
        True, "leave a training photo's descriptors in the means it votes for"
    )
    share: Annotated[float, Field(ge=0, le=1)] = fitting(
        0.5, "the share of the classes that `half` votes against: 0 is one, and 1 is all but one"
    )
    one_vote: bool = fitting(False, "under `half`, a descriptor divides one vote among them")
    scheme: Scheme = querying("half", "which classes a descriptor votes against")
    weight: NonNegative = querying(0.005, "w, the weight of a vote against")
    absent: NonNegative = querying(0.5, "the part of a vote against a class not in the cluster")
    standardize: bool = querying(True, "measure each vote against what strangers give that class")
    ranking: Literal["g1", "g2", "g3", "peaks"] = querying(
        "peaks", "how two photos' votes are compared"
    )
    power: NonNegative = querying(4.0, "for `peaks`, the power to which votes are raised")
    decay: NonNegative = querying(
        1.0, "for g2 and g3, how fast a class's weight falls with its rank"
    )
    ties: Ties = querying("average", "for g1 to g3, the rank of classes with equal votes")


class Lde(Encoder[LdeSettings]):
    takes_labels = True

    def protocol(self, has_labels: bool) -> Protocol:
        if self.settings.protocol == "queries-in-training":
            return Protocol(hold_out=False, use_labels=True)
        use_labels = has_labels and self.settings.protocol == "held-out"
        return Protocol(hold_out=True, use_labels=use_labels)

    def detector(self) -> Detector | None:
        return None if self.settings.features in DESCRIPTORS else sift

    def fit_transform(
        self, photos: Photos, training: np.ndarray, labels: np.ndarray | None
    ) -> np.ndarray:
        settings = self.settings
        if labels is None:
            labels = self._pre_classify(photos, training)
        classes = np.unique(labels, return_inverse=True)[1]
        voter = ClassVoter(**settings.taken_by(ClassVoter), random_state=settings.seed)
        against = settings.taken_by(ClassVoter.tally) if settings.scheme == "half" else {}
        tally = count_votes(
            photos, training, classes, voter, settings.features, settings.own_votes, **against
        )
        votes = tally.votes(settings.scheme, settings.weight, settings.absent)
        if settings.standardize:
            return standardize(votes, tally.n_descriptors, training, classes)
        return votes

    def distances(self, rows: np.ndarray, photos: Photos, candidates: np.ndarray) -> Distances:
        settings = self.settings
        if settings.ranking == "peaks":
            return distances_within(unit_rows(rows.clip(0) ** settings.power))
        measure = partial(
            rank_distance, kind=settings.ranking, decay=settings.decay, ties=settings.ties
        )
        return distances_within(rows, measure)

    def _pre_classify(self, photos: Photos, training: np.ndarray) -> np.ndarray:
        """Classes without labels: each image alone, or joined to its mutual two nearest by SERVE."""
        if self.settings.pre_classification == "image":
            return training
        rows = signatures(photos, Recipe(SERVE(), "rootsift", self.settings.seed))
        graph = neighbour_graph(rows[training], 2)
        mutual = graph.minimum(graph.T) > 0
        return connected_components(mutual)[1]


def count_votes(
    photos: Photos,
    training: np.ndarray,
    classes: np.ndarray,
    voter: ClassVoter,
    features: str = "rootsift",
    own_votes: bool = True,
    share: float = 0.5,
    one_vote: bool = False,
) -> Tally:
    """Fit on the `training` photos alone, k-means included, and tally every photo. Cached."""
    cache = photos.cache
    code = [count_votes, type(voter), *code_of(features)]
    inputs = [photos.digests, training, features]
    per_photo = max(1, MAX_DESCRIPTORS // len(photos))

    def affordable(picture: Picture) -> np.ndarray:
        if features == "sift":
            return picture.keypoints().descriptors[:per_photo]
        descriptors = describe(picture, features, per_photo)
        return descriptors[:: -(-len(descriptors) // per_photo) or 1]  # a user's are in no order

    def fit(known: list[np.ndarray]) -> ClassVoter:
        key = cache.key("clusters", code, inputs, voter.n_clusters, voter.random_state)
        clusters = cache.cached(key, lambda: {"centres": voter.learn_centres(known)})
        return voter.fit(known, classes, clusters["centres"])

    def compute() -> Arrays:
        everyone = list(photos.map(affordable, features))
        known = [everyone[number] for number in training]
        fitted = cache.recent(partial(fit, known), inputs, classes, voter.get_params())
        count = partial(fitted.tally, share=share, one_vote=one_vote)
        tally = count(everyone)
        if not own_votes:
            for table, corrected in zip(tally, count(known, classes), strict=True):
                table[training] = corrected
        return tally._asdict()

    counting = [own_votes, share, one_vote]
    key = cache.key("votes", code, inputs, classes, voter.get_params(), counting)
    return Tally(**cache.cached(key, compute))


LDE = Method("LDE", LdeSettings, Lde, chapter="voting")
