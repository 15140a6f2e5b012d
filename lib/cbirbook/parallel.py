"""Run one function over many items on all cores, or on a Dask cluster, behind a progress bar."""

import contextlib
import operator
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from cbirbook.progress import say, track

Item = TypeVar("Item")
Output = TypeVar("Output")

_ITEMS_PER_THREAD = 32
_WAITING_PER_THREAD = 2

#: The Dask client, inside `cluster`.
client: ContextVar[Any] = ContextVar("client", default=None)
#: What a worker must call before a task to be like this process, such as a user's registrations.
on_every_worker: dict[str, Callable[[], None]] = {}


def parallel_map(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    description: str,
    max_workers: int = 256,
) -> Iterator[Output]:
    """Yield ``function(item)`` in order, holding only a few results at a time."""
    # Decoding, OpenCV, BLAS and our numba loops all release the GIL, so threads fill the cores.
    with threadpool_limits(1, user_api="blas"):
        run = Parallel(n_jobs=min(cpu_count(), max_workers), backend="threading")
        outputs = _in_batches(lambda batch: run(map(delayed(function), batch)), items, cpu_count)
        yield from track(outputs, description, len(items))


def spread_map(
    function: Callable[[Item], Output], items: Sequence[Item], description: str
) -> Iterator[Output]:
    """`parallel_map` for work on photos, which inside `cluster` goes to its workers."""
    if (dask := client.get()) is None:
        return parallel_map(function, items, description)
    task = for_a_worker(function)
    outputs = _in_batches(
        lambda batch: dask.gather(dask.map(task, batch, pure=False)),
        items,
        n_threads=lambda: sum(dask.nthreads().values()),
    )
    return iter(track(outputs, description, len(items)))


def stream_map(
    function: Callable[[Item], Output], items: Iterable[Item]
) -> Generator[Output, None, None]:
    """`spread_map` for work that is saved as it goes: an item is taken only as a thread needs it."""
    waiting: deque[Any] = deque()
    with _submitter(function) as (submit, n_threads):
        try:
            for item in items:
                waiting.append(submit(item))
                while len(waiting) > _WAITING_PER_THREAD * max(1, n_threads()):
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()


@contextlib.contextmanager
def _submitter(
    function: Callable[[Item], Output],
) -> Iterator[tuple[Callable[[Item], Any], Callable[[], int]]]:
    """What starts the function on an item, and what counts the threads that could run it."""
    if (dask := client.get()) is None:
        with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(cpu_count()) as pool:
            yield lambda item: pool.submit(function, item), cache(cpu_count)
        return
    # The function may hold megabytes, so it is sent once. Scattered, it would die with its worker.
    task = for_a_worker(function)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = dask.submit(lambda: task, pure=False)
    submit = partial(dask.submit, operator.call, sent, pure=False)
    yield submit, lambda: sum(dask.nthreads().values())


def for_a_worker(function: Callable[[Item], Output]) -> Callable[[Item], Output]:
    """The function, after `on_every_worker`."""
    return partial(_prepared, list(on_every_worker.values()), function)


def _prepared(
    steps: list[Callable[[], None]], function: Callable[[Item], Output], item: Item
) -> Output:
    for step in steps:
        step()
    return function(item)


def _in_batches(
    run: Callable[[Sequence[Item]], list[Output]],
    items: Sequence[Item],
    n_threads: Callable[[], int],
) -> Iterator[Output]:
    start = 0
    while start < len(items):
        end = start + _ITEMS_PER_THREAD * max(1, n_threads())  # workers come and go
        yield from run(items[start:end])
        start = end


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send extraction and sweeps to the Dask scheduler at `address`. None keeps them here."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: install the extra `dask`") from None
    with Client(address, timeout=10, set_as_default=False) as dask:
        done = threading.Event()
        watcher = threading.Thread(target=_watch_workers, args=(dask, address, done), daemon=True)
        watcher.start()
        token = client.set(dask)
        try:
            yield
        finally:
            client.reset(token)
            done.set()


def _watch_workers(dask: Any, address: str, done: threading.Event) -> None:
    """A scheduler holds work until a worker joins, and would otherwise do so in silence."""
    had_workers = True
    with contextlib.suppress(Exception):  # if the scheduler is lost, the work itself says so
        while not done.is_set():
            has_workers = bool(dask.nthreads())
            if had_workers and not has_workers:
                say(f"The scheduler has no workers. Waiting for one: run `dask worker {address}`.")
            had_workers = has_workers
            done.wait(1)
