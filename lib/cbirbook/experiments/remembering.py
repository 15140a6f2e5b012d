"""Keep finished runs and measurements in the cache, so that long work resumes."""

import json
import platform
from collections.abc import Callable
from typing import Any

import numpy as np

from cbirbook import datasets
from cbirbook.experiments import records
from cbirbook.experiments.evaluation import score
from cbirbook.retrieval.cache import Cache
from cbirbook.retrieval.method import Encoder


def run_key(content: str, method: str, encoder: Encoder[Any], cache: Cache) -> str | None:
    """The name of a run's row on the data set whose `digest` is `content`."""
    values = encoder.settings.plain()
    borrowed = [datasets.load(values[name]).digest for name in encoder.settings.data_sets()]
    code = [score, records.row_of, *encoder.code()]
    return cache.key("run", code, content, borrowed, method, repr(vars(encoder)))


def this_machine() -> list[object]:
    """What a timing's key must hold."""
    return [records.provenance(), platform.node()]


def remembered(cache: Cache, key: str | None, compute: Callable[[], Any]) -> Any:
    """`Cache.cached`, for what JSON can hold."""
    entry = cache.cached(key, lambda: {"json": np.array(json.dumps(compute()).encode())})
    return json.loads(entry["json"].item())
