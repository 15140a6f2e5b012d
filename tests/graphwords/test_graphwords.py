from dataclasses import replace

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist, pdist, squareform

from cbirbook.experiments import evaluate
from cbirbook.features import sift, surf
from cbirbook.graphwords import (
    Graphs,
    GraphWords,
    Kernel,
    cdk_dissimilarity,
    delaunay,
    histogram_distance,
    local_graphs,
    words,
)
from cbirbook.graphwords.clustering import medians
from cbirbook.graphwords.screen import Screen
from cbirbook.metrics import unit_rows
from tests.oracles.kernel import literal_rho

SMALL = {"n_seeds": 40, "n_medians": 20, "n_words": 30}


@pytest.fixture(scope="module")
def points(demo):
    return [surf(photo.read()) for photo in demo.photos[:36:3]]


def random_graph(rng):
    n = rng.integers(1, 11)
    return unit_rows(1 + 0.3 * rng.normal(size=(n, 8))), delaunay(rng.random((n, 2)))


@pytest.mark.parametrize("alpha", [0, 1e-4, 0.1, 1, 10])
def test_kernel_is_the_literal_one_and_keeps_its_properties(rng, alpha):
    for _ in range(30):
        a, b, beta = random_graph(rng), random_graph(rng), rng.choice([0.1, 0.5])
        rho = cdk_dissimilarity(*a, *b, alpha, beta)
        assert rho == pytest.approx(literal_rho(*a, *b, alpha, beta), abs=1e-9)
        assert rho == pytest.approx(cdk_dissimilarity(*b, *a, alpha, beta), abs=1e-9)
        order = rng.permutation(len(a[0]))
        shuffled = a[0][order], a[1][np.ix_(order, order)]
        assert rho == pytest.approx(cdk_dissimilarity(*shuffled, *b, alpha, beta), abs=1e-9)
        assert cdk_dissimilarity(*a, *a, alpha, beta) == pytest.approx(0, abs=1e-9)
        assert abs(rho - cdk_dissimilarity(*a, *b, 0, beta)) <= alpha / (2 * beta) + 1e-12


def test_two_single_nodes_give_a_tanh(rng):
    a, b = unit_rows(1 + 0.3 * rng.normal(size=(2, 1, 8)))
    assert cdk_dissimilarity(a, [[0]], b, [[0]]) == pytest.approx(
        np.tanh(((a - b) ** 2).sum() / 0.2)
    )
    assert np.isfinite(cdk_dissimilarity(*random_graph(rng), *random_graph(rng), alpha=1e6))
    with pytest.raises(ValueError, match="adjacency"):
        cdk_dissimilarity(a, np.eye(2), b, [[0]])


@pytest.mark.parametrize("size", [1, 4, 10])
@pytest.mark.parametrize("alpha", [0, 1e-4, 0.01, 1])
def test_screened_assignment_is_brute_force(points, size, alpha):
    graphs = Graphs.join([local_graphs(points[0], size, 40), local_graphs(points[2][:3], size)])
    dictionary = Graphs.join([local_graphs(p, size, 25) for p in [*points[1:5], points[5][:2]]])
    brute = np.array(
        [
            [
                cdk_dissimilarity(*graphs.one(i), *dictionary.one(j), alpha)
                for j in range(len(dictionary))
            ]
            for i in range(len(graphs))
        ]
    )
    subsets = [np.arange(len(dictionary)), np.arange(0, len(dictionary), 7)]
    for subset, found in zip(
        subsets, Kernel(alpha).nearest(graphs, Screen(dictionary, 0.1), subsets), strict=True
    ):
        assert (found == brute[:, subset].argmin(axis=1)).all()


@pytest.mark.parametrize("alpha", [1e-4, 0.5])
def test_the_matrix_to_cluster_is_within_the_tolerance(points, alpha):
    graphs, kernel = Graphs.join([local_graphs(p, 4, 170) for p in points[:2]]), Kernel(alpha)
    matrix = kernel.pairwise(graphs)
    exact = kernel.exact(graphs, graphs, *np.indices(matrix.shape).reshape(2, -1))
    assert len(graphs) > 300 and np.abs(matrix.ravel() - exact).max() < 1e-3


def test_delaunay_agrees_with_scipy(rng):
    for n in rng.integers(3, 11, 200):
        xy, expected = 500 * rng.random((n, 2)), np.zeros((n, n), bool)
        for triangle in Delaunay(xy).simplices:
            expected[np.ix_(triangle, triangle)] = True
        assert (delaunay(xy) == expected ^ np.eye(n, dtype=bool)).all()


def test_no_node_is_lost():
    def edges(xy):
        return np.argwhere(np.triu(delaunay(xy))).tolist()

    assert edges([[0, 0], [2, 2], [1, 1], [3, 3]]) == [[0, 2], [1, 2], [1, 3]]
    assert edges([[0, 0], [0, 0], [1, 0]]) == [[0, 1], [0, 2], [1, 2]]
    assert edges([[0, 0], [1, 0], [1, 1], [0, 1]]) == [[0, 1], [0, 3], [1, 2], [2, 3]]


def test_layers_are_nested_nearest_neighbours(photo):
    found = sift(photo)  # SIFT repeats points
    small, large = local_graphs(found, 4), local_graphs(found, 10)
    assert (large.nodes[:, :4] == small.nodes).all() and (large.nodes[:, 0] == np.arange(300)).all()
    distances = cdist(found.xy[:300], found.xy)
    assert (np.take_along_axis(distances, large.nodes, axis=1) == np.sort(distances)[:, :10]).all()
    assert all(len(set(row)) == 10 for row in large.nodes) and large.edges.any(axis=2).all()


@pytest.mark.parametrize("linkage", ["complete", "average", "ward"])
def test_medians_agree_with_scipy(rng, linkage):
    squared = pdist(rng.normal(size=(150, 4)), "sqeuclidean")
    tree = hierarchy.linkage(np.sqrt(squared) if linkage == "ward" else squared, linkage)
    matrix, sizes = squareform(squared), [1, 7, 60, 150]
    for size, found in zip(sizes, medians(matrix, sizes, linkage), strict=True):
        labels = hierarchy.cut_tree(tree, size).ravel()
        clusters = [np.flatnonzero(labels == label) for label in range(size)]
        assert found.tolist() == sorted(
            c[matrix[np.ix_(c, c)].sum(axis=1).argmin()] for c in clusters
        )


def test_histogram_distances(rng):
    a = rng.poisson(0.5, (9, 40)).astype(np.float32)
    np.testing.assert_allclose(histogram_distance(a[:3], a), cdist(a[:3], a, "cityblock"))
    np.testing.assert_allclose(histogram_distance(a[:3], a, "l2"), cdist(a[:3], a), rtol=1e-6)
    np.testing.assert_allclose(
        histogram_distance(a[:3], a, "hamming"), 40 * cdist(a[:3] > 0, a > 0, "hamming")
    )


def test_one_hierarchy_serves_every_size(points):
    y = list("aabbccddeeff")
    shared = GraphWords(**SMALL, random_state=0).fit(points, y, sizes=[10, 9999]).counts(points)
    alone = GraphWords(**SMALL | {"n_words": 10}, random_state=0).fit(points, y).counts(points)
    assert list(shared) == [10, 30] and (shared[10] == alone[10]).all()


@pytest.mark.parametrize("y", [None, list("aabbccddeeffwxyz")])
@pytest.mark.parametrize("edges", ["delaunay", "shuffled"])
def test_awkward_images_lose_no_seed(points, y, edges):
    few = points[0][:6]
    awkward = [few[:0], few[:1], few, replace(few, xy=few.xy[:, [0, 0]].round(-2))]
    model = GraphWords(**SMALL | {"n_words": 15}, edges=edges).fit(points + awkward, y)
    assert model.counts(awkward)[15].sum(axis=2).tolist() == [[n] * 4 for n in (0, 1, 6, 6)]
    np.testing.assert_allclose(model.transform(awkward).sum(axis=1), [0, 4, 4, 4], rtol=1e-6)


def test_both_passes_are_bounded(points, monkeypatch):
    seen, pairwise = [], Kernel.pairwise
    monkeypatch.setattr(
        Kernel, "pairwise", lambda self, g: seen.append(len(g)) or pairwise(self, g)
    )
    monkeypatch.setattr(words, "MAX_MEDIANS", 60)
    GraphWords(10, layers=[4], max_graphs=90).fit(points, list("aabbccddeeff"))
    assert seen == [90] * 6 + [60]
    with pytest.raises(ValueError, match="cannot make 61 words from 60 medians"):
        GraphWords(61).fit(points, list("aabbccddeeff"))


def test_the_papers_baseline_counts_each_point_that_the_graphs_use_once(points):
    model = GraphWords(**SMALL, layers=[1], points_of=7, random_state=0)
    model.fit(points, list("aabbccddeeff"))
    used = [len(np.unique(local_graphs(image, 7, 40).nodes)) for image in points]
    assert model.counts(points)[30].sum(axis=(1, 2)).tolist() == used and min(used) > 40


def test_k_means_gives_a_plain_bag_of_words(points):
    model = GraphWords(**SMALL, layers=[1], k_means=True, random_state=0).fit(points, sizes=[5])
    seeds = [image.descriptors[:40] for image in points]
    for size, counts in model.counts(points).items():
        centres = model.words_[0].descriptors[model.dictionaries_[0][size]]
        nearest = [cdist(image, centres).argmin(axis=1) for image in seeds]
        assert counts[:, 0].tolist() == [np.bincount(w, minlength=size).tolist() for w in nearest]
        members = np.vstack(seeds)[np.concatenate(nearest) == 0]
        np.testing.assert_allclose(centres[0], members.mean(axis=0), atol=0.01)
    with pytest.raises(ValueError, match="no mean"):
        GraphWords(k_means=True).fit(points)


def test_the_pipeline(album):
    assert evaluate(album, "graphwords", features="sift", layers="1+1+4", **SMALL).score > 40
    with pytest.raises(ValueError, match="joined as in"):
        evaluate(album, "graphwords", layers="[1, 4]")
