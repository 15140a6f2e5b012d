"""Run one job in a fresh process, to learn its time and its peak memory."""

import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def isolated(job: Callable[..., dict], *arguments: object, cold: bool = True) -> dict:
    """The job's own results, with its `seconds` and `peak_gb`. A cold job has an empty cache."""
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(_run, job, arguments, cache if cold else None).result()


def _run(job: Callable[..., dict], arguments: tuple, cache: str | None) -> dict:
    if cache:
        os.environ["CBIRBOOK_CACHE"] = cache
    start = time.perf_counter()
    results = job(*arguments)
    seconds = time.perf_counter() - start
    # Linux only. getrusage would count the parent's memory at the time of the fork.
    kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return {"seconds": round(seconds, 2), "peak_gb": round(kilobytes * 1024 / 1e9, 3)} | results
