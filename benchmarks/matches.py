"""How often "match" is right, and `groups` too: ``python -m benchmarks.matches``.

Every other group is left out of the collection, so that its query has no match.
"""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.albums import SUBSETS, link, one_query_a_group, photos_of
from cbirbook import datasets
from cbirbook.datasets import Dataset
from cbirbook.experiments import records
from cbirbook.search import PhotoIndex, build_index

CHECKED = ["holidays", "ukbench", "ucid"]


@contextmanager
def indexed(paths: list[Path], method: str = "best") -> Iterator[PhotoIndex]:
    with tempfile.TemporaryDirectory() as scratch:
        link(paths, Path(scratch, "photos"))
        build_index(Path(scratch, "photos"), Path(scratch, "index"), method)
        with PhotoIndex(Path(scratch, "index")) as photos:
            yield photos


def collection_of(data: Dataset) -> list[Path]:
    groups = list(one_query_a_group(data).items())
    left_out = {query for query, _ in groups}.union(*(shots for _, shots in groups[1::2]))
    return [path for image, path in enumerate(data.paths) if image not in left_out]


def judge(data: Dataset, photos: PhotoIndex) -> dict:
    """Over the first ten hits of each query."""
    counts = dict.fromkeys(["called", "right", "wanted", "absent", "alarms", "present", "found"], 0)
    for number, (query, shots) in enumerate(one_query_a_group(data).items()):
        called = {hit.path.resolve() for hit in photos.search(data.paths[query]) if hit.match}
        counts["called"] += len(called)
        if number % 2:
            counts["absent"] += 1
            counts["alarms"] += bool(called)
            continue
        right = called & {data.paths[image].resolve() for image in shots}
        counts["present"] += 1
        counts["found"] += bool(right)
        counts["right"] += len(right)
        counts["wanted"] += len(shots)
    return {"name": data.title, "n_images": len(photos)} | counts


def judge_groups(data: Dataset) -> dict:
    """Over the pairs of photos that share a group. No photo of these sets is a copy."""
    with indexed(data.paths) as photos:
        groups = photos.groups()
        found = [[int(path.stem) for path in group.paths] for group in groups]
    true = [[query, *shots] for query, shots in one_query_a_group(data).items()]
    called, wanted = (
        {pair for group in sets for pair in itertools.combinations(sorted(group), 2)}
        for sets in (found, true)
    )
    return {
        "name": data.title,
        "called": len(called),
        "right": len(called & wanted),
        "wanted": len(wanted),
        "largest": len(found[0]),
        "copies": sum(len(group.copies) for group in groups),
    }


def main() -> None:
    sets = list(map(datasets.load, CHECKED))
    rows = []
    for method in ("best", "vlad"):
        for data in sets:
            with indexed(collection_of(data), method) as photos:
                rows.append({"by": method} | judge(data, photos))
        everything = [path for data in sets for path in collection_of(data)]
        everything += photos_of(name for name in SUBSETS if name not in CHECKED)
        with indexed(everything, method) as photos:
            rows += [{"by": method} | judge(data, photos) for data in sets]
    print(records.write("benchmarks", "matches", rows).read_text())
    print(records.write("benchmarks", "groups", list(map(judge_groups, sets))).read_text())


if __name__ == "__main__":
    main()
