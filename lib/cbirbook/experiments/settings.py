"""Named settings: read from a function's signature, and checked before anything runs."""

import contextlib
import difflib
import inspect
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin


def unknown(what: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is not in `known`, with the nearest one that is."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name), known, n=1, cutoff=0.4)
    hint = f"did you mean {nearest[0]!r}? Choose" if nearest else "choose"
    return ValueError(f"unknown {what} {name!r}: {hint} from {', '.join(known)}")


@dataclass(frozen=True)
class Setting:
    """A name with a default and a type: bool, int, float, str, a Literal of strings, or int | None."""

    name: str
    default: Any
    kind: Any

    def parse(self, value: object) -> Any:
        """Return `value` as this setting's type. Text is converted, and never evaluated."""
        if self.kind == int | None:
            return None if str(value).lower() == "none" else replace(self, kind=int).parse(value)
        if get_origin(self.kind) is Literal:
            if value not in get_args(self.kind):
                raise unknown(self.name, value, get_args(self.kind))
            return value
        if self.kind is bool and str(value).lower() in ("true", "false", "1", "0"):
            return str(value).lower() in ("true", "1")
        if self.kind is str and isinstance(value, str | os.PathLike):
            return os.fspath(value)
        if self.kind in (int, float) and isinstance(value, str | numbers.Real):
            with contextlib.suppress(ValueError):
                if math.isfinite(number := self.kind(str(value))) and number >= 0:
                    return number
        expected = {
            bool: "true or false",
            int: "a whole number from 0 up",
            float: "a number from 0 up",
        }
        raise ValueError(f"{self.name} must be {expected.get(self.kind, 'text')}, not {value!r}")


def settings_of(function: Callable[..., object], skip: Iterable[str] = ()) -> dict[str, Setting]:
    """The parameters of a function or class that have defaults."""
    return {
        name: Setting(name, p.default, type(p.default) if p.annotation is p.empty else p.annotation)
        for name, p in inspect.signature(function, eval_str=True).parameters.items()
        if p.default is not p.empty and name not in skip
    }


def resolve(known: Mapping[str, Setting], given: Mapping[str, object]) -> dict[str, Any]:
    """Every known setting's value: the given one, checked, or else the default."""
    for name in given:
        if name not in known:
            raise unknown("setting", name, known)
    return {
        name: setting.parse(given[name]) if name in given else setting.default
        for name, setting in known.items()
    }
