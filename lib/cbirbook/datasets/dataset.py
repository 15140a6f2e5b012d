"""A set of photographs together with the rules for scoring retrieval on it."""

import hashlib
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from cbirbook.datasets.checks import distinct, image_numbers, one_for_each
from cbirbook.datasets.names import names_of
from cbirbook.images import MAX_SIDE, Box, Photo
from cbirbook.metrics import average_precision, ns_score, stable_order

_GROUPS_NAMED = 5
_SIDES = ("queries", "candidates")
_SCORES = {"trapezoid": "trapezoidal mAP", "step": "step mAP", "ns": "N-S"}


@dataclass(frozen=True, eq=False)
class RandomHalves:
    """A split that a seed draws: half of each class's photos train, or else half of the scenes."""

    scenes: np.ndarray  # of each image
    by_scene: bool = False
    seed: int | None = None  # until one is chosen, the split is that of seed 0

    def training(self, labels: np.ndarray) -> np.ndarray:
        """Whether each image trains."""
        generator = np.random.default_rng(self.seed or 0)
        if self.by_scene:
            return np.isin(self.scenes, generator.permutation(np.unique(self.scenes))[::2])
        trains = np.zeros(len(labels), bool)
        for images in members(labels).values():
            trains[generator.permutation(images)[: (len(images) + 1) // 2]] = True
        return trains


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Images are numbered by their place in `paths`; every other attribute uses those numbers.

    Lists will do for arrays. An argument that cannot be scored is refused.

    Attributes
    ----------
    name : str
    paths : list of Path
    queries : ndarray of shape (n_queries,)
    matches : list of ndarray
        Each query's right answers. The query itself may be among them.
    candidates : ndarray
        The images that a query ranks. It does not rank itself, unless `ranks_itself` or "ns".
    scoring : {"trapezoid", "step", "ns"}
    groups : ndarray of shape (n_queries,)
        Queries that show the same thing or scene share a group, and are resampled together.
    labels : ndarray of shape (n_images,), or None
        Each image's class, where the set has classes.
    per_object : bool
        Average the queries of each class first, then the classes.
    boxes : list, or None
        Each image's box around its object, or None for the whole photo.
    use_boxes : bool
        Whether the protocol shows methods the boxes only.
    is_part : bool
        Whether this is less than the published benchmark.
    dropped_queries : tuple of str
        Queries that cannot be scored because images are missing.
    remarks : tuple of str
    halves : RandomHalves, or None
        How the split was drawn, where the protocol draws it at random.
    max_side : int
        The longest side to which photos are scaled down.
    junk : list of ndarray, or None
        For each query, the images that are left out of its ranking, being neither right nor wrong.
    ranks_itself : bool
        Whether a query is in its own ranking, unless it is junk.
    folder : Path, or None
        The folder from which `names` start. By default, the lowest that holds all the photos.
    """

    name: str
    paths: list[Path]
    queries: np.ndarray
    matches: list[np.ndarray]
    candidates: np.ndarray
    scoring: Literal["trapezoid", "step", "ns"]
    groups: np.ndarray
    labels: np.ndarray | None = None
    per_object: bool = False
    boxes: Sequence[Box | None] | None = None
    use_boxes: bool = False
    is_part: bool = False
    dropped_queries: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    halves: RandomHalves | None = None
    max_side: int = MAX_SIDE
    junk: list[np.ndarray] | None = None
    ranks_itself: bool = False
    folder: Path | None = None

    def __post_init__(self) -> None:
        if not len(self.queries):
            raise ValueError(
                f"no query has its matches among the {len(self)} images of {self.name}"
            )
        if self.scoring not in _SCORES:
            raise ValueError(f"scoring must be one of {', '.join(_SCORES)}, not {self.scoring!r}")
        for part in ("matches", "groups", "junk"):
            one_for_each(getattr(self, part), part, self.queries, "queries")
        for part in ("labels", "boxes"):
            one_for_each(getattr(self, part), part, self.paths, "paths")
        self._make_arrays()
        self._check_answers()

    def _make_arrays(self) -> None:
        keep = partial(object.__setattr__, self)
        numbers = partial(image_numbers, n_images=len(self))
        keep("paths", [path if isinstance(path, Path) else Path(path) for path in self.paths])
        for part in _SIDES:
            keep(part, distinct(numbers(getattr(self, part), part), part))
        for part in ("matches", "junk"):
            if (lists := getattr(self, part)) is not None:
                keep(part, [numbers(images, f"{part}[{n}]") for n, images in enumerate(lists)])
        for part in ("groups", "labels"):
            if (values := getattr(self, part)) is not None:
                keep(part, np.asarray(values))

    def _check_answers(self) -> None:
        is_candidate = np.zeros(len(self), bool)
        is_candidate[self.candidates] = True
        n_unranked = 0
        for number, matches in enumerate(self.matches):
            if self.junk and np.isin(matches, self.junk[number]).any():
                raise ValueError(f"matches[{number}] and junk[{number}] share an image")
            is_own = matches == self.queries[number]
            n_unranked += int((~is_candidate[matches] & ~is_own).sum())
            can_be_found = is_candidate[matches] & (~is_own | self._is_in_own_ranking)
            if not can_be_found.any():
                raise ValueError(
                    f"matches[{number}] holds no image that its query ranks, so it could only "
                    "score 0: leave that query out"
                )
        if n_unranked:
            message = (
                f"Matches in {self.name} that are no candidates, and do not count: {n_unranked}."
            )
            warnings.warn(message, stacklevel=1)

    @property
    def _is_in_own_ranking(self) -> bool:
        return self.ranks_itself or self.scoring == "ns"

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<Dataset {self.title}: {self.n_photos} images, {len(self.queries)} queries, {self.metric}>"

    @property
    def n_photos(self) -> int:
        """The number of files. `len` also counts each query that is a box in a ranked photo."""
        return len(set(self.paths))

    @property
    def root(self) -> Path:
        """The folder from which `names` start."""
        if self.folder is not None:
            return Path(self.folder).absolute()
        return Path(os.path.commonpath(list({path.absolute().parent for path in self.paths})))

    @property
    def names(self) -> list[str]:
        """Each image's path below the set's folder. A box in a ranked photo ends in "#query"."""
        return names_of([path.absolute() for path in self.paths], self.root)

    @property
    def title(self) -> str:
        """The name, followed by the number of images if this is a part: "Holidays-811"."""
        return f"{self.name}-{len(self)}" if self.is_part else self.name

    @property
    def metric(self) -> str:
        """ "N-S", or "mAP"."""
        return "N-S" if self.scoring == "ns" else "mAP"

    @property
    def description(self) -> str:
        """Its groups, its queries and its protocol, in words."""
        contents = f"{self.n_photos:,} photos"
        if self.labels is not None:
            names = list(dict.fromkeys(map(str, self.labels[self.queries])))
            shown = [*names[:_GROUPS_NAMED], "…"] if len(names) > _GROUPS_NAMED else names
            contents += f"; groups with a query: {len(names):,} ({', '.join(shown)})"
        if self.junk is not None:
            ranked = f"{len(self.candidates):,} photos, less its junk"
        elif len(self.candidates) < len(self):
            ranked = f"the {len(self.candidates):,} training photos"
        else:
            ranked = "all the photos" if self._is_in_own_ranking else "all the other photos"
        averaged = ", averaged per group" if self.per_object else ""
        return (
            f"{self.title}: {contents}; queries: {len(self.queries):,}, each ranking {ranked}; "
            f"score: {_SCORES[self.scoring]}{averaged}."
        )

    @property
    def notes(self) -> list[str]:
        """What a reader must know before quoting a score on this set."""
        notes = list(self.remarks)
        if self.is_part:
            notes.append(
                f"{self.title} is a part of {self.name}: "
                "its scores are not comparable with published ones."
            )
        if self.max_side != MAX_SIDE:
            notes.append(f"Photos are scaled down to a longest side of {self.max_side:,} pixels.")
        if self.dropped_queries:
            why = "for missing images" if self.junk is None else "for want of a match or a photo"
            notes.append(f"Queries dropped {why}: {', '.join(self.dropped_queries)}.")
        return notes

    @property
    def explanation(self) -> str:
        """What a run says first: the `description`, and a line for each of the `notes`."""
        return "\n".join([self.description, *self.notes])

    @property
    def photos(self) -> list[Photo]:
        """What methods get to see: each file, or its box where the protocol says so."""
        if self.use_boxes and self.boxes is not None:
            pairs = zip(self.paths, self.boxes, strict=True)
            return [Photo(path, box, self.max_side) for path, box in pairs]
        return [Photo(path, max_side=self.max_side) for path in self.paths]

    def boxed(self) -> "Dataset":
        """The same set, showing methods only the boxes, if it has any."""
        return replace(self, use_boxes=True)

    def scaled(self, max_side: int) -> "Dataset":
        """The same set, with its photos scaled down to this longest side in pixels."""
        if max_side < 1:
            raise ValueError(f"max_side must be at least 1, not {max_side}")
        return replace(self, max_side=max_side)

    def for_seed(self, seed: int) -> "Dataset":
        """The split that this seed draws, which every run then keeps, whatever its own seed.

        A split that is given, or edited, or was chosen by an earlier call, stays as it is.
        """
        if self.halves is None or self.labels is None or self.halves.seed is not None:
            return self
        draw = partial(split_at_random, self.name, self.paths, self.labels)
        usual = draw(self.halves)
        if not all(np.array_equal(getattr(self, p), getattr(usual, p)) for p in _SIDES):
            return self
        drawn = draw(replace(self.halves, seed=seed))
        parts = (*_SIDES, "matches", "groups", "dropped_queries", "halves")
        return replace(self, **{part: getattr(drawn, part) for part in parts})

    @property
    def weights(self) -> np.ndarray:
        """Each query's weight in the set's score."""
        if not self.per_object or self.labels is None:
            return np.ones(len(self.queries))
        _, of_query, sizes = np.unique(
            self.labels[self.queries], return_inverse=True, return_counts=True
        )
        return 1 / sizes[of_query]

    @property
    def fingerprint(self) -> str:
        """A hash of the images' content and the protocol, the same wherever the files lie."""
        state = hashlib.sha256(" ".join([self.scoring, *(p.digest for p in self.photos)]).encode())
        for numbers in (self.queries, self.candidates, *self.matches, *(self.junk or ())):
            state.update(np.append(numbers, -1).astype("<i8").tobytes())
        if self.ranks_itself:
            state.update(b"ranks itself")
        return state.hexdigest()[:16]

    @property
    def digest(self) -> str:
        """`fingerprint`, and all else that can move a score: labels, boxes, weights and scenes."""
        labels = None if self.labels is None else self.labels.tolist()
        scenes = None if self.halves is None else self.halves.scenes.tolist()
        facts = [self.fingerprint, labels, self.boxes, self.per_object, scenes]
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Pairs of (training images, queries), for fitting that must not see its queries.

        There is one pair, unless every match is itself a query, or on a set with no classes, most
        candidates are. Then there are up to four, each holding out every fourth view of each group.
        """
        rest = np.setdiff1d(self.candidates, self.queries)
        if self.labels is None and 2 * len(rest) < len(self.candidates):
            groups = [self.queries[np.argsort(self.groups, kind="stable")]]
        elif self.labels is not None and np.isin(self.matches[0], self.queries).all():
            groups = list(members(self.labels, self.queries).values())
        else:
            return [(rest, self.queries)]
        parts = (np.concatenate([views[fold::4] for views in groups]) for fold in range(4))
        return [(np.setdiff1d(self.candidates, part), part) for part in parts if len(part)]

    def rank(self, number: int, distances: np.ndarray) -> np.ndarray:
        """Order the candidates of query `number`, given its distance to every image.

        Ties go to the image that comes first in `paths`.
        """
        candidates = self.candidates
        if not self._is_in_own_ranking:
            candidates = candidates[candidates != self.queries[number]]
        if self.junk is not None:
            candidates = candidates[~np.isin(candidates, self.junk[number])]
        return candidates[stable_order(distances[candidates])]

    def score(self, number: int, ranking: np.ndarray) -> float:
        """The N-S score, or the average precision in percent, of query `number`'s ranking."""
        relevant = np.isin(ranking, self.matches[number])
        if self.scoring == "ns":
            return ns_score(relevant)
        return 100 * average_precision(relevant, self.scoring)


def members(labels: np.ndarray, among: np.ndarray | None = None) -> dict[object, np.ndarray]:
    """The images of each label, optionally only those `among` some."""
    found: dict[object, list[int]] = {}
    for image in range(len(labels)) if among is None else among:
        found.setdefault(labels[image], []).append(image)
    return {label: np.array(images) for label, images in found.items()}


def from_labels(
    name: str,
    paths: list[Path],
    labels: np.ndarray,
    is_query: np.ndarray,
    is_candidate: np.ndarray | None = None,
    *,
    scoring: Literal["trapezoid", "step", "ns"] = "trapezoid",
) -> Dataset:
    """A set whose queries match the candidates of their own label. Those with none are dropped."""
    candidates = np.arange(len(paths)) if is_candidate is None else np.flatnonzero(is_candidate)
    by_label = members(labels, candidates)

    def can_score(query: int) -> bool:
        group = by_label.get(labels[query], np.array([]))
        return len(group) == 4 if scoring == "ns" else bool((group[:2] != query).any())

    asked = np.flatnonzero(is_query)
    queries = asked[[can_score(query) for query in asked.tolist()]]
    dropped = tuple(paths[query].name for query in np.setdiff1d(asked, queries))
    matches = [by_label[labels[query]] for query in queries]
    return Dataset(
        name,
        paths,
        queries,
        matches,
        candidates,
        scoring,
        labels[queries],
        labels,
        dropped_queries=dropped,
    )


def split(name: str, paths: list[Path], labels: np.ndarray, trains: np.ndarray) -> Dataset:
    """A set whose test photos rank its training photos, and whose scores are averaged per object."""
    dataset = from_labels(name, paths, labels, ~trains, trains, scoring="step")
    return replace(dataset, per_object=True)


def split_at_random(
    name: str, paths: list[Path], labels: np.ndarray, halves: RandomHalves
) -> Dataset:
    """A `split` that `Dataset.for_seed` can draw again. The queries of a scene form a group."""
    dataset = split(name, paths, labels, halves.training(labels))
    return replace(dataset, groups=halves.scenes[dataset.queries], halves=halves)
