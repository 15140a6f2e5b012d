"""Multi-graph embedding at scale, on generated signatures: ``python -m benchmarks.multigraph``."""

import time

import numpy as np
from sklearn.manifold import SpectralEmbedding

from benchmarks.measure import isolated
from cbirbook.experiments import records
from cbirbook.manifold import MultiGraphEmbedding
from cbirbook.metrics import unit_rows

PEER_SIZE = 5000


def generated(n_images: int, n_dimensions: int = 4096) -> np.ndarray:
    """Unit vectors in groups of four, with a falling spectrum as real signatures have."""
    generator = np.random.default_rng(0)
    spread = np.arange(1, n_dimensions + 1, dtype=np.float32) ** -0.25
    rows = np.empty((n_images, n_dimensions), np.float32)
    for start in range(0, n_images, 1000):
        draws = generator.standard_normal((250, 5, n_dimensions), np.float32)
        views = (draws[:, :1] + draws[:, 1:]).reshape(1000, -1)
        rows[start : start + 1000] = unit_rows(views * spread)
    return rows


def embed(name: str, n_images: int, n_components: int = 0) -> dict:
    model = {
        "LGF, 1,000 landmarks": MultiGraphEmbedding(n_landmarks=1000, random_state=0),
        "one graph, 1,000 landmarks": MultiGraphEmbedding(
            n_subspaces=1, n_landmarks=1000, random_state=0
        ),
        "one graph, exact": MultiGraphEmbedding(n_subspaces=1, random_state=0),
        # Unit vectors are about 2 apart, squared, so this is our kernel.
        "scikit-learn": SpectralEmbedding(n_components, affinity="rbf", gamma=0.5, random_state=0),
    }[name]
    rows, start = generated(n_images), time.perf_counter()
    model.fit_transform(rows)
    k = n_components or round(np.mean(model.n_components_))
    return {
        "name": name,
        "n_images": n_images,
        "k": k,
        "seconds": round(time.perf_counter() - start, 2),
    }


if __name__ == "__main__":
    growth = [isolated(embed, "LGF, 1,000 landmarks", n) for n in (10_000, 30_000, 100_000)]
    print(records.write("benchmarks", "multigraph-growth", growth).read_text())
    ours = ("one graph, 1,000 landmarks", "LGF, 1,000 landmarks", "one graph, exact")
    peers = [isolated(embed, name, PEER_SIZE) for name in ours]
    peers.append(isolated(embed, "scikit-learn", PEER_SIZE, peers[0]["k"]))
    print(records.write("benchmarks", "multigraph-peer", peers).read_text())
