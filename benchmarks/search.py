"""Search and update large indexes: ``python -m benchmarks.search``.

It indexes every photo in CBIRBOOK_DATA. The larger collections repeat those real rows with noise.
"""

import contextlib
import hashlib
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.albums import SUBSETS, photos_of, sizes
from benchmarks.measure import command
from cbirbook import datasets
from cbirbook.experiments import records
from cbirbook.experiments.timing import interleaved
from cbirbook.search import PhotoIndex, collection
from cbirbook.search.database import Database
from cbirbook.search.format2 import SqliteIndex, open_index
from cbirbook.search.writing import Content, Writer

#: The share of its bits in which a repeated vector differs from the real one.
NOISE = 1 / 8


def repeat(real: Path, n_photos: int, folder: Path, out: Path) -> None:
    """An index of so many links to the real one's photos, each with its own noisy vector."""
    generator = np.random.default_rng(0)
    out.touch()
    with contextlib.closing(open_index(real)) as old, contextlib.closing(Database(out)) as new:
        photos = collection.Collection(old)
        n_bytes = photos.vectors.n_bytes
        new.create_tables()
        writer = Writer(SqliteIndex(new))
        writer.set_photos(folder, {}, {})
        fit = replace(photos.fit, n_files=n_photos)
        writer.add_fit(fit)
        for number in range(n_photos):
            turn, source = divmod(number, len(photos))
            name = f"{turn}/{photos.names[source]}"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).hardlink_to(photos.folder / photos.names[source])
            code = photos.vectors.codes[source].copy()
            draws = generator.integers(256, size=(round(-np.log2(NOISE)), n_bytes), dtype=np.uint8)
            code[:n_bytes] ^= np.bitwise_and.reduce(draws)
            entry = photos.entries[source]._replace(digest=hashlib.sha256(code).hexdigest())
            content = Content(entry.digest, code.tobytes(), photos.sketch(source), learnt=True)
            writer.add_photo(fit, name, entry, content)
        writer.close()


def measure(folder: Path, out: Path, queries: list[Path]) -> dict:
    """Medians over the queries, and over three runs of each command."""
    row = sizes(out)
    with PhotoIndex(out) as photos:
        photos.search(queries[0])
        times, kept = [], []
        for query in queries:
            start = time.perf_counter()
            hits = photos.search(query)
            times.append(time.perf_counter() - start)
            with mock.patch.object(collection, "ALL_SCORED", len(photos)):
                in_full = photos.search(query)
            kept.append(len({hit.path for hit in hits} & {hit.path for hit in in_full}) / len(hits))
    searches = [command("search", out, query) for query in queries[:3]]
    additions = []
    for number, query in enumerate(queries[:3]):
        Image.open(query).rotate(180).save(folder / f"new-{number}.jpg")
        additions.append(command("index", folder, "--out", out))
    assert sizes(out)["n_images"] == row["n_images"] + 3
    return row | {
        "query_seconds": round(np.median(times), 3),
        "recall": round(np.mean(kept), 3),
        "command_seconds": np.median([run["seconds"] for run in searches]),
        "command_gb": max(run["peak_gb"] for run in searches),
        "add_seconds": np.median([run["seconds"] for run in additions]),
    }


def against_faiss(out: Path) -> list[dict]:
    """The rough look at every photo, against a scan of the same bits by faiss."""
    import faiss

    with contextlib.closing(open_index(out)) as stored:
        vectors = collection.Collection(stored).vectors
    everyone = np.arange(len(vectors.codes))
    flat = faiss.IndexBinaryFlat(8 * int(vectors.n_bytes))
    flat.add(np.ascontiguousarray(vectors.codes[:, : vectors.n_bytes]))
    query = vectors.mean_of(everyone[:1])
    rivals = {
        "cbirbook": lambda: vectors.products(query[None], everyone, n_bits=1),
        "faiss IndexBinaryFlat": lambda: flat.search(vectors.codes[:1, : vectors.n_bytes], 10),
    }
    timings = interleaved(rivals, 20)
    return [{"name": name, "ms": round(1e3 * np.median(own), 1)} for name, own in timings.items()]


def main(scratch: Path) -> None:
    queries = datasets.load("ukbench").paths[::40][:20]
    folder, real = scratch / "real", scratch / "real.index"
    folder.mkdir()
    for number, path in enumerate(path for path in photos_of(SUBSETS) if path not in queries):
        shutil.copy(path, folder / f"{number:05}{path.suffix}")
    first = command("index", folder, "--out", real)
    grouping = command("groups", real)
    rows = []
    for n_photos in (10_000, 100_000):
        links, out = scratch / str(n_photos), scratch / f"{n_photos}.index"
        repeat(real, n_photos, links, out)
        rows.append(measure(links, out, queries) | {"name": "repeated"})
    whole = {"name": "real", "groups_seconds": grouping["seconds"]}
    rows.insert(0, first | measure(folder, real, queries) | whole)
    print(records.write("benchmarks", "index", rows).read_text())
    print(records.write("benchmarks", "flat-search", against_faiss(out)).read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
