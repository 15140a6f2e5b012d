import contextlib
import os
import signal
import subprocess
import sys

import pytest
from distributed import Client


@pytest.fixture
def dask_cluster(tmp_path):
    """A real scheduler and two worker processes on loopback, with a cache of their own."""
    file, processes = tmp_path / "scheduler.json", []

    def start(*words):
        command = [
            sys.executable,
            "-m",
            "dask",
            *words,
            "--scheduler-file",
            file,
            "--host",
            "127.0.0.1",
        ]
        environment = os.environ | {
            "CBIRBOOK_CACHE": str(tmp_path / "workers"),
            "TMPDIR": str(tmp_path),
        }
        processes.append(
            subprocess.Popen(
                [*command, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
                env=environment,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        )

    try:
        start("scheduler", "--port", "0")
        for name in "ab":
            start("worker", "--nthreads", "1", "--no-nanny", "--name", name)
        with Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1]
    finally:
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
