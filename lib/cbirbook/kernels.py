"""The Python in which papermill runs a notebook."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

from cbirbook.locations import cache_dir, data_dir, results_dir

_START_SECONDS = 120
#: Imports leave no garbage, and looking for it takes time.
_WARM_UP = "import gc; gc.disable(); import cbirbook.chapters, cbirbook.plots.page; gc.freeze(); gc.enable()"


@contextlib.contextmanager
def own_kernel() -> Iterator[dict[str, str]]:
    """An environment in which the kernel "python3" is this Python, whatever else is installed."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        # Or else every start warns of TCP, which stays on loopback.
        command.append("--log-level=ERROR")
        spec = Path(folder, "kernels", "python3", "kernel.json")
        spec.parent.mkdir(parents=True)
        spec.write_text(
            json.dumps({"argv": command, "display_name": "Python", "language": "python"})
        )
        # Kernels start in other folders, where the user's relative paths would mean nothing.
        folders = {
            "CBIRBOOK_DATA": data_dir(),
            "CBIRBOOK_CACHE": cache_dir(),
            "CBIRBOOK_RESULTS": results_dir(),
        }
        absolute = {name: str(path.absolute()) for name, path in folders.items()}
        yield os.environ | absolute | {"JUPYTER_PATH": folder}


class Kernel:
    """Runs notebooks one after another, so that the library is imported once for them all.

    Each starts with no variables, and one that follows a failure gets a new process.
    """

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        self._variables = dict(variables or {})
        self._manager: _Manager | None = None
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> "_Manager":
        """Start it, unless it is running. It imports the library while the caller goes on."""
        if self._manager is None:
            environment = self._cleanup.enter_context(own_kernel()) | self._variables
            specs = KernelSpecManager(kernel_dirs=[f"{environment['JUPYTER_PATH']}/kernels"])
            self._manager = _Manager(kernel_name="python3", kernel_spec_manager=specs)
            self._manager.start_kernel(
                env=environment,
                cwd=self._cleanup.enter_context(tempfile.TemporaryDirectory()),
                extra_arguments=[
                    "--HistoryManager.hist_file=:memory:",
                    f"--IPKernelApp.exec_lines={_WARM_UP}",
                ],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            self._cleanup.callback(self._manager.shutdown_kernel, now=True)
        return self._manager

    def stop(self) -> None:
        self._manager = None
        self._cleanup.close()

    def run(self, source: bytes) -> tuple[bytes, str]:
        """The executed notebook, and why it failed or ""."""
        import papermill  # slow, so the kernel is started first

        manager = self.start()
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "run.ipynb")
            path.write_bytes(source)
            reason = ""
            try:
                manager.forget_variables()
                papermill.execute_notebook(
                    path, path, progress_bar=False, start_timeout=_START_SECONDS, km=manager
                )
            except papermill.PapermillExecutionError as error:
                reason = f"{error.ename}: {error.evalue}"
            except (RuntimeError, TimeoutError) as error:  # such as a kernel that died
                reason = f"{type(error).__name__}: {error}"
            finally:
                manager.close_clients()
            if reason:
                self.stop()
            return path.read_bytes(), " ".join(reason.split())


class _Manager(KernelManager):
    """Papermill leaves its connection open if the kernel is not its own, so this keeps them."""

    def __init__(self, **options: Any) -> None:
        super().__init__(client_class="jupyter_client.asynchronous.AsyncKernelClient", **options)
        self._clients: list[Any] = []
        self._is_used = False

    def client(self, **options: Any) -> Any:
        self._clients.append(super().client(**options))
        return self._clients[-1]

    def forget_variables(self) -> None:
        """Those of the last notebook, if there was one."""
        was_used, self._is_used = self._is_used, True
        if not was_used:
            return
        client = self.blocking_client()
        self._clients.append(client)
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        client.execute("get_ipython().reset()", silent=True, reply=True, timeout=_START_SECONDS)

    def close_clients(self) -> None:
        while self._clients:
            self._clients.pop().stop_channels()
