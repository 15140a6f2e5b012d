"""SURF, the screened kernel and the paper-size run: ``python -m benchmarks.graphwords``."""

import mahotas.features.surf
import numpy as np

from benchmarks.measure import isolated
from cbirbook import datasets
from cbirbook.experiments import evaluate, records
from cbirbook.experiments.timing import interleaved
from cbirbook.features import surf
from cbirbook.graphwords import Graphs, Kernel, local_graphs
from cbirbook.graphwords.screen import Screen
from tests.oracles.kernel import literal_rho
from tests.oracles.rotation import GREY, share_matched


def our_surf(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points = surf(grey, 1000)
    return points.xy, points.descriptors


def their_surf(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = mahotas.features.surf.surf(grey, threshold=0, max_points=1000)
    return rows[:, [1, 0]], rows[:, 6:]


def compare_surf() -> list[dict]:
    rivals = {"cbirbook": our_surf, "mahotas": their_surf}
    seconds = interleaved({name: lambda f=f: f(GREY) for name, f in rivals.items()}, repeats=15)
    return [
        {"name": name, "ms": round(1e3 * np.median(seconds[name]), 1)}
        | {f"{degrees}°": round(share_matched(f, degrees), 3) for degrees in (15, 45, 90)}
        for name, f in rivals.items()
    ]


def compare_kernels() -> list[dict]:
    """One photo's 300 graphs against 5,000 from other photos, for each size of graph."""
    first, *others = (surf(photo.read()) for photo in datasets.load("grocery").photos[:1002:2])
    rows, kernel = [], Kernel()
    for size in (4, 7, 10):
        graphs, words = (
            local_graphs(first, size),
            Graphs.join([local_graphs(p, size, 10) for p in others]),
        )
        words = words[:]
        screen, everything = Screen(words, kernel.beta), [np.arange(len(words))]
        pairs = [(*graphs.one(i), *words.one(i)) for i in range(len(graphs))]
        seconds = interleaved(
            {
                "screened": lambda g=graphs, s=screen, e=everything: kernel.nearest(g, s, e),
                "literal": lambda pairs=pairs: [literal_rho(*pair) for pair in pairs],
            },
            repeats=9,
        )
        rows.append(
            {
                "size": size,
                "screened_ns": round(
                    1e9 * np.median(seconds["screened"]) / len(graphs) / len(words), 1
                ),
                "literal_ns": round(1e9 * np.median(seconds["literal"]) / len(pairs)),
            }
        )
    return rows


def paper_size() -> dict:
    result = evaluate("grocery", "graphwords", n_words=5000, all_sizes=True)
    return {"name": result.dataset.title}


if __name__ == "__main__":
    print(records.write("benchmarks", "surf", compare_surf()).read_text())
    print(records.write("benchmarks", "kernel", compare_kernels()).read_text())
    print(records.write("benchmarks", "paper-size", [isolated(paper_size)]).read_text())
