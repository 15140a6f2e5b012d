"""Run one function over many items on all cores, behind a progress bar."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Output = TypeVar("Output")

#: By default bars show on a terminal only, which keeps notebooks clean. The CLI always shows them.
always_show_progress = False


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
        run = Parallel(n_jobs=min(cpu_count(), max_workers), prefer="threads")
        step = 32 * cpu_count()
        batches = (items[start : start + step] for start in range(0, len(items), step))
        outputs = (out for batch in batches for out in run(map(delayed(function), batch)))
        yield from track(outputs, description, len(items))
