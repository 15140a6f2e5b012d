"""Time rivals fairly: in turns, many times over."""

import time
from collections.abc import Callable, Mapping

import numpy as np
from threadpoolctl import threadpool_limits


def interleaved(rivals: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, np.ndarray]:
    """Seconds for each rival in each round, on one thread, after a round to warm up.

    Taking turns, in a shuffled order, spreads the machine's moods evenly over the rivals.
    """
    seconds = {name: np.empty(1 + repeats) for name in rivals}
    generator = np.random.default_rng(0)
    with threadpool_limits(1):
        for turn in range(1 + repeats):
            for name in generator.permutation(list(rivals)):
                start = time.perf_counter()
                rivals[name]()
                seconds[name][turn] = time.perf_counter() - start
    return {name: times[1:] for name, times in seconds.items()}
