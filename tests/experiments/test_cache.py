import numpy as np
import pytest

from cbirbook.experiments import cache

ENTRY = {"values": np.arange(10_000.0)}


def test_it_stays_within_its_limit_and_keeps_what_is_used(empty_cache, monkeypatch):
    monkeypatch.setenv("CBIRBOOK_CACHE_GB", "0.001")
    for number in range(40):
        cache.store(f"entry{number}", ENTRY)
        assert cache.load("entry0") is not None
        assert sum(path.stat().st_size for path in empty_cache.rglob("*.npz")) <= 1e6
    assert cache.load("entry1") is None and cache.load("entry39") is not None


def test_an_interrupted_write_leaves_no_entry(empty_cache, monkeypatch):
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
def test_a_damaged_entry_is_recomputed(empty_cache, damage):
    cache.store("entry", ENTRY)
    (path,) = empty_cache.rglob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    assert cache.cached("entry", lambda: {"values": np.ones(1)})["values"].tolist() == [1]


def test_code_version_follows_logic_and_not_prose(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def version(source):
        (tmp_path / "toy_module.py").write_text(source)
        cache._read.cache_clear()
        return cache.code_version.__wrapped__("toy_module")

    assert version('"One."\nx = 1') == version('"Two."\nx=1  # note') != version('"One."\nx = 2')


def test_code_version_follows_imports(monkeypatch):
    read, seen = cache._read, []
    monkeypatch.setattr(cache, "_read", lambda name: seen.append(name) or read(name))
    cache.code_version.__wrapped__("cbirbook.features.haar")
    assert {"cbirbook.features.hessian", "cbirbook.metrics"} <= set(seen)
    assert "cbirbook.features.dense" not in seen
