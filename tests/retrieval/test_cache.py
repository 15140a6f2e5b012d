import numpy as np
import pytest

from cbirbook.features import sift
from cbirbook.retrieval.cache import Cache

ENTRY = {"values": np.arange(10_000.0)}


@pytest.fixture
def cache(empty_cache):
    return Cache()


def test_it_stays_within_its_limit_and_keeps_what_is_used(cache, empty_cache, monkeypatch):
    monkeypatch.setenv("CBIRBOOK_CACHE_GB", "0.001")
    for number in range(40):
        cache.store(f"entry{number}", ENTRY)
        assert cache.load("entry0") is not None
        assert sum(path.stat().st_size for path in empty_cache.rglob("*.npz")) <= 1e6
    assert cache.load("entry1") is None and cache.load("entry39") is not None


def test_an_interrupted_write_leaves_no_entry(cache, empty_cache, monkeypatch):
    def interrupted(file, **arrays):
        file.write(b"PK half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cache.store("entry", ENTRY)
    assert not list(empty_cache.rglob("*.npz"))


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:999], lambda b: b[:999] + b"xx" + b[1001:]]
)
def test_a_damaged_entry_is_recomputed(cache, empty_cache, damage):
    cache.store("entry", ENTRY)
    (path,) = empty_cache.rglob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    assert cache.cached("entry", lambda: {"values": np.ones(1)})["values"].tolist() == [1]


def test_it_holds_only_the_stages_that_it_is_for(empty_cache):
    cache = Cache(only=["keypoints"])
    for stage in ("keypoints", "signatures"):
        cache.store(cache.key(stage, [sift]), ENTRY)
    assert [path.name.split("-")[0] for path in empty_cache.rglob("*.npz")] == ["keypoints"]


def test_a_key_sees_every_value_of_a_long_array(cache):
    changed = ENTRY["values"].copy()
    changed[5000] = 0
    assert cache.key("x", [sift], ENTRY["values"]) != cache.key("x", [sift], changed)
