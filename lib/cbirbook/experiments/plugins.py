"""Add a user's descriptors, signatures and methods to the tables, without editing the library."""

import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from cbirbook import parallel
from cbirbook.experiments.methods import METHODS
from cbirbook.experiments.pipelines.signatures import signature_method
from cbirbook.retrieval.method import Method
from cbirbook.retrieval.methods.signatures import SIGNATURES
from cbirbook.retrieval.own import DESCRIPTORS
from cbirbook.retrieval.photos import OUR_FEATURES
from cbirbook.signatures import Signature

Own = TypeVar("Own")

OUR_METHODS = frozenset(METHODS)
_OUR_FEATURES = {*OUR_FEATURES, "sift", "surf", "all"}
_MODULE = "cbirbook_plugin"

#: Each file that was loaded, with the names that it added.
loaded: dict[Path, set[str]] = {}
_registered: list[str] = []


def register(name: str, /, **defaults: object) -> Callable[[Own], Own]:
    """A decorator that gives a name to a descriptor or a signature of your own.

    A function from a photo's pixels to an (n, D) array, or to `Keypoints`, becomes a value of the
    setting ``features``. A subclass of `Signature` becomes a method, and a value of the setting
    ``signature``. A whole `Method` is taken too. Registering a name again replaces what it meant.

    Parameters
    ----------
    name : str
        Letters, digits, "-" and "_". It may not be one of ours.
    **defaults
        Arguments for the function, or other defaults for the signature's settings.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[^\W\d][\w-]*", name):
        raise ValueError(f'register takes a name such as "my-idea", not {name!r}')
    if name in OUR_METHODS | _OUR_FEATURES:
        raise ValueError(f"the name {name!r} is taken by cbirbook: choose another")

    def decorate(own: Own) -> Own:
        is_descriptor = not isinstance(own, type | Method)
        if name in (METHODS if is_descriptor else DESCRIPTORS):
            raise ValueError(f"{name} cannot name both a descriptor and a signature")
        _add(name, own, defaults)
        parallel.on_every_worker[name] = partial(_add, name, own, defaults)
        _registered.append(name)
        return own

    return decorate


def _add(name: str, own: Any, defaults: dict[str, object]) -> None:
    if isinstance(own, Method) and not defaults:
        METHODS[name] = own
    elif inspect.isclass(own) and issubclass(own, Signature):
        METHODS[name] = signature_method(own, **defaults)
        SIGNATURES[name] = partial(own, **METHODS[name].settings().taken_by(own))
    elif callable(own) and not inspect.isclass(own):
        DESCRIPTORS[name] = partial(own, **defaults)
    else:
        raise ValueError(
            f"{name} must be a function of a photo's pixels, or a subclass of Signature"
        )


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file that calls `register`. It can import the modules beside it."""
    file = Path(path).expanduser().resolve()
    source = file.read_bytes()
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    before, methods = len(_registered), dict(METHODS)
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(file)
    try:
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:
        raise ValueError(f"{_place(error, file)}: {type(error).__name__}: {error}") from error
    finally:
        del sys.modules[_MODULE]  # so that its code is sent whole to a worker, and not by name
    new_methods = {name for name in METHODS if METHODS[name] is not methods.get(name)}
    loaded[file] = loaded.get(file, set()) | new_methods | set(_registered[before:])
    if not loaded[file]:
        del loaded[file]
        raise ValueError(f"{path} registers nothing: put @register(NAME) above your code")


def check_in_files(values: Iterable[object]) -> None:
    """Refuse a name that only this process knows, for work that another process is to do."""
    only_here = set(_registered).difference(*loaded.values())
    for name in only_here.intersection(part for v in values for part in str(v).split("+")):
        raise ValueError(
            f"a notebook cannot see {name}: register it in a file, and call load_plugin on that"
        )


def _place(error: Exception, file: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(file)]
    return f"{file}, line {lines[-1]}" if lines else str(file)
