"""Run one function over many items on all cores, or on a Dask cluster, behind a progress bar."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Output = TypeVar("Output")

#: By default bars show on a terminal only, which keeps notebooks clean. The CLI always shows them.
always_show_progress = False
#: The Dask client, inside `cluster`.
client: ContextVar[Any] = ContextVar("client", default=None)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items` behind a progress bar on standard error."""
    disable = False if always_show_progress else None
    return tqdm(items, description, total, leave=False, disable=disable, mininterval=1)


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
        yield from _in_batches(lambda batch: run(map(delayed(function), batch)), items, description)


def spread_map(
    function: Callable[[Item], Output], items: Sequence[Item], description: str
) -> Iterator[Output]:
    """`parallel_map` for work on photos, which inside `cluster` goes to its workers."""
    if (dask := client.get()) is None:
        return parallel_map(function, items, description)
    return _in_batches(
        lambda batch: dask.gather(dask.map(function, batch, pure=False)), items, description
    )


def _in_batches(
    run: Callable[[Sequence[Item]], list[Output]], items: Sequence[Item], description: str
) -> Iterator[Output]:
    step = 32 * cpu_count()
    outputs = (
        out for start in range(0, len(items), step) for out in run(items[start : start + step])
    )
    yield from track(outputs, description, len(items))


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
        token = client.set(dask)
        try:
            yield
        finally:
            client.reset(token)
