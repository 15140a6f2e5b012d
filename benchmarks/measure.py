"""Run one job in a fresh process, to learn its time and its peak memory."""

import compileall
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cbirbook

_METER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({
    "seconds": round(seconds, 2),
    "processor_seconds": round(used.ru_utime + used.ru_stime, 2),
    "peak_gb": round(used.ru_maxrss * 1024 / 1e9, 3),
}))
"""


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


def command(*words: object) -> dict:
    """Run `cbirbook` whole, as a user does: its `seconds`, `processor_seconds` and `peak_gb`."""
    compileall.compile_dir(Path(cbirbook.__file__).parent, quiet=1)  # as installing it does
    # A small process stands between, as a child's peak would start from this one's memory.
    line = [sys.executable, "-c", _METER, sys.executable, "-m", "cbirbook", *map(str, words)]
    done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)
