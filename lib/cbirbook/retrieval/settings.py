"""A method's settings: each has a type, a default and a meaning, and is for fitting or querying."""

import dataclasses
import difflib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

import numpy as np
import pydantic

Count = pydantic.PositiveInt
Whole = pydantic.NonNegativeInt
Positive = pydantic.PositiveFloat
NonNegative = pydantic.NonNegativeFloat
#: demo, a benchmark's name or a folder.
DatasetName = Annotated[str, "data set"]


@dataclass(frozen=True)
class Registered:
    """Marks text that is a name in a table to which users can add, or several joined by "+"."""

    names: Callable[[], Iterable[str]]
    can_join: bool = False


_RULES = pydantic.ConfigDict(
    allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True
)
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "string": "text",
}


def fitting(default: Any, meaning: str) -> Any:
    """A setting that decides what is learnt from the photos, or stored of them."""
    return _field(default, meaning, "fitting")


def querying(default: Any, meaning: str) -> Any:
    """A setting that acts only when a query is ranked, so that changing it encodes nothing again."""
    return _field(default, meaning, "querying")


def _field(default: Any, meaning: str, purpose: str) -> Any:
    facts = {"default": default, "meaning": meaning, "purpose": purpose}
    return field(default_factory=lambda: default, metadata=facts)  # a user's may be a list


def unknown(what: str, name: object, known: Iterable[object]) -> ValueError:
    """The error for a name that is not in `known`, with the nearest one that is."""
    names = list(map(str, known))
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.4)
    hint = f"did you mean {nearest[0]!r}? Choose" if nearest else "choose"
    return ValueError(f"unknown {what} {name!r}: {hint} from {', '.join(names)}")


@dataclass(frozen=True)
class Setting:
    """One field of a `Settings` class."""

    name: str
    kind: Any
    default: Any
    meaning: str = ""
    purpose: Literal["fitting", "querying"] = "fitting"

    @property
    def choices(self) -> dict[str, object]:
        """The values that it may take, by their spelling, if it is a choice."""
        if self.table:
            return {name: name for name in self.table.names()}
        values = get_args(self.kind) if get_origin(self.kind) is Literal else ()
        return {str(value): value for value in values}

    @property
    def table(self) -> Registered | None:
        """Where its choices come from, if users can add to them."""
        return next((note for note in get_args(self.kind) if isinstance(note, Registered)), None)

    @property
    def explanation(self) -> str:
        """Its meaning, and its choices if it has several."""
        choices = ", ".join(f"`{choice}`" for choice in self.choices)
        return f"{self.meaning}; one of {choices}" if len(self.choices) > 1 else self.meaning

    def parse(self, value: object) -> Any:
        """`value` as this setting's type. Text is converted, and never evaluated."""
        if repr(spelt(value)) == repr(spelt(self.default)):
            return self.default  # even one that is not of its type, as in `limit: float = None`
        if self.table and self.table.can_join and "+" in str(spelt(value)):
            return "+".join(map(self.parse, str(spelt(value)).split("+")))
        if self.choices:
            if str(value) not in self.choices:
                raise unknown(self.name, value, self.choices)
            return self.choices[str(value)]
        try:
            return pydantic.TypeAdapter(self.kind, config=_RULES).validate_python(self._read(value))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            expected = _EXPECTED.get(first["type"].partition("_")[0])
            expected = expected or re.sub(r"^\w+ should (be|have) ", "", first["msg"])
            if any(isinstance(place, int) for place in first["loc"]):
                expected += " in each place of a list joined as in 1+4+7"
            raise ValueError(f"{self.name} must be {expected}, not {value!r}") from None

    def _read(self, value: object) -> object:
        """Undo the ways in which a command line, papermill or NumPy spell a value."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if self.kind is Any or not isinstance(value, str | int | float):
            return value
        if self.kind == DatasetName and not isinstance(value, str):
            return _folder_named(value)
        options = [self.kind, *get_args(self.kind)]
        if NoneType in options and str(value).lower() == "none":
            return None
        if any(get_origin(option) in (list, tuple) for option in options):
            return re.split(r",|(?<!\de)\+", str(value)) if value != "" else []
        return str(value) if isinstance(value, bool) else value  # or True would pass for 1


def _folder_named(number: float) -> str:
    """Papermill's ``-p`` reads 007 and 2024_01 as numbers, and loses their spelling."""

    def reads_as_number(path: Path) -> bool:
        try:
            return float(path.name) == number and path.is_dir()
        except ValueError:
            return False

    names = sorted(path.name for path in Path().iterdir() if reads_as_number(path))
    if len(names) > 1:
        raise ValueError(f"{number} could be the folder {' or '.join(names)}: write ./{names[0]}")
    return names[0] if names else str(number)


@dataclass(frozen=True)
class Settings:
    """What every method takes. A method's own are a frozen dataclass derived from this."""

    #: Other defaults, which a setting called ``preset`` picks by name.
    PRESETS: ClassVar[Mapping[str, Mapping[str, object]]] = {}
    #: What an index or a record means if it is older than a setting. By default, the default.
    FORMERLY: ClassVar[Mapping[str, object]] = {}

    seed: Whole = fitting(0, "seeds every random choice")

    @classmethod
    def fields(cls) -> dict[str, Setting]:
        """Each setting, by its name."""
        return {
            item.name: Setting(item.name, item.type, **{"default": item.default, **item.metadata})
            for item in dataclasses.fields(cls)
        }

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        """Check names and values as a user gives them, and fill in the defaults."""
        known = cls.fields()
        for name in given:
            if name not in known:
                raise unknown("setting", name, known)
        values = {**cls.PRESETS.get(str(given.get("preset")), {}), **given}
        return cls(**{name: known[name].parse(value) for name, value in values.items()})

    def plain(self, purpose: str | None = None) -> dict[str, Any]:
        """All the values, or those for one purpose, as records and indexes hold them."""
        return {
            name: spelt(getattr(self, name))
            for name, setting in self.fields().items()
            if purpose in (None, setting.purpose)
        }

    def data_sets(self) -> list[str]:
        """The settings that now name another data set."""
        named = [name for name, setting in self.fields().items() if setting.kind == DatasetName]
        return [name for name in named if getattr(self, name)]

    def taken_by(self, function: Callable[..., object]) -> dict[str, Any]:
        """The values whose names are parameters of a function or class."""
        names = signature(function).parameters
        return {name: value for name, value in vars(self).items() if name in names}


def spelt(value: Any) -> Any:
    """A list as the command line writes it, 1+4+7+10. Any other value is left as it is."""
    is_flat_list = isinstance(value, list | tuple) and all(map(np.isscalar, value))
    return "+".join(map(str, value)) if is_flat_list else value
