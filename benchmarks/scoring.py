"""A user's vectors at scale, beside ranx, and a sweep's point: ``python -m benchmarks.scoring``."""

import contextlib
import io
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import isolated

N_IMAGES, N_DIMENSIONS, N_QUERIES, VIEWS = 100_000, 512, 1000, 10
DEPTH = 1000
ROUNDS = 3


def generate(folder: Path) -> None:
    """Objects of ten noisy views each. Only the names of the photos matter, so they hold no pixels."""
    generator = np.random.default_rng(0)
    centres = generator.standard_normal((N_IMAGES // VIEWS, N_DIMENSIONS), np.float32)
    vectors = 2.3 * generator.standard_normal((N_IMAGES, N_DIMENSIONS), np.float32)
    vectors += centres.repeat(VIEWS, axis=0)
    names = [f"{number:06}.jpg" for number in range(N_IMAGES)]
    np.savez(folder / "vectors.npz", names=names, vectors=vectors)
    (folder / "set").mkdir()
    for name in names:
        (folder / "set" / name).write_text(name)
    lines = [f"{names[query]},{names[match]},good" for query, match in pairs()]
    (folder / "set" / "judgements.csv").write_text("\n".join(["query,image,label", *lines]))


def pairs() -> list[tuple[int, int]]:
    queries = range(0, N_QUERIES * VIEWS, VIEWS)
    return [(query, query + view) for query in queries for view in range(1, VIEWS)]


def ours(folder: Path) -> dict:
    """The whole command: it also lists the files, checks every name and hashes the photos."""
    from cbirbook.cli import main

    words = ["evaluate", str(folder / "set"), "--vectors", str(folder / "vectors.npz"), "--json"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main(words, standalone_mode=False)
    return {"recall": json.loads(printed.getvalue())["recall_at"]["100"]}


def with_ranx(folder: Path) -> dict:
    """ranx scores but does not search, so NumPy gives it each query's first 1,000."""
    import ranx

    with np.load(folder / "vectors.npz") as arrays:
        names, vectors = arrays["names"].tolist(), arrays["vectors"]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    truth: dict[int, dict[str, int]] = {}
    for query, match in pairs():
        truth.setdefault(query, {})[names[match]] = 1
    run = {}
    for block in np.array_split(list(truth), 8):
        for query, cosines in zip(block, vectors[block] @ vectors.T, strict=True):
            cosines[query] = -np.inf
            first = np.argpartition(-cosines, DEPTH)[:DEPTH]
            run[names[query]] = {names[image]: float(cosines[image]) for image in first}
    qrels = ranx.Qrels({names[query]: matches for query, matches in truth.items()})
    scores = ranx.evaluate(qrels, ranx.Run(run), ["map", "recall@100"])
    return {"recall": 100 * float(scores["recall@100"])}


def scoring() -> list[dict]:
    rivals = {"cbirbook": ours, "NumPy and ranx": with_ranx}
    runs = {name: [] for name in rivals}
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder))
        for _ in range(1 + ROUNDS):  # in the first, ranx compiles its code
            for name, rival in rivals.items():
                runs[name].append(isolated(rival, Path(folder)))
    middle = {
        name: sorted(rounds[1:], key=lambda run: run["seconds"])[ROUNDS // 2]
        for name, rounds in runs.items()
    }
    return [{"name": name, **run} for name, run in middle.items()]


def sweeping() -> list[dict]:
    """Each command on the demo set, once the cache holds its signatures."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        sweep = ["sweep", "serve", "--out", str(out), "--grid"]
        plugin = Path(folder, "mine.py")
        plugin.write_text("import cbirbook.experiments as e\ne.register('mine')(abs)")
        commands = {
            "evaluate": ["evaluate", "demo", "--method", "serve"],
            "sweep, 1 point": [*sweep, "seed=0"],
            "sweep, 5 points": [*sweep, "seed=0,1,2,3,4"],
            "sweep --plugin, 5 points": [*sweep, "seed=0,1,2,3,4", "--plugin", str(plugin)],
            "sweep --whole, 1 point": [*sweep, "seed=0", "--whole"],
        }
        seconds = {name: [] for name in commands}
        for _ in range(1 + ROUNDS):
            for name, words in commands.items():
                shutil.rmtree(out, ignore_errors=True)
                start = time.perf_counter()
                command = [sys.executable, "-m", "cbirbook", *words]
                subprocess.run(command, check=True, capture_output=True)
                seconds[name].append(time.perf_counter() - start)
    return [{"name": name, "seconds": round(np.median(s[1:]), 2)} for name, s in seconds.items()]


if __name__ == "__main__":
    from cbirbook.experiments import records

    for experiment in (scoring, sweeping):
        print(records.write("benchmarks", experiment.__name__, experiment()).read_text())
