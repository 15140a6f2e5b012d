"""A fitted method as an index holds it: through a table of fields, never as live objects.

The names in `FIELDS` are the format. An object is rebuilt by its constructor, so a parameter that
a class has gained since takes its default, which must therefore do what the class did before.
"""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from cbirbook.experiments.methods import METHODS
from cbirbook.experiments.pipelines.signatures import signature_method
from cbirbook.manifold import MultiGraphEmbedding
from cbirbook.manifold.graph import Graph, Spectrum
from cbirbook.reranking import Whitening
from cbirbook.retrieval.method import Method, SearchEncoder
from cbirbook.retrieval.views import Projection, TokenView, View
from cbirbook.search.encoders import held_out
from cbirbook.signatures import SERVE, VLAD, BoVW, FisherVector, Signature

#: For each class, by its name in the file: what it learns, besides its constructor's parameters.
FIELDS: dict[str, tuple[type, str]] = {
    "View": (View, ""),
    "TokenView": (TokenView, ""),
    "Projection": (Projection, ""),
    "Graph": (Graph, ""),
    "Spectrum": (Spectrum, ""),
    "BoVW": (BoVW, "centres_ idf_"),
    "VLAD": (VLAD, "centres_ origins_"),
    "SERVE": (SERVE, "centres_ origins_ floor_ sigma_ spreads_"),
    "FisherVector": (FisherVector, "centres_ weights_ means_ variances_ origin_ factors_ offsets_"),
    "Whitening": (Whitening, "n_features_in_ mean_ axes_ cuts_ scale_"),
    "MultiGraphEmbedding": (
        MultiGraphEmbedding,
        "n_features_in_ subspaces_ landmarks_ mean_ nodes_ graphs_ spectra_ kept_ n_components_ "
        "deltas_ axes_? level_?",  # the last two only with a residual
    ),
}
_NAMES = {kind: name for name, (kind, _) in FIELDS.items()}
_HOW = "give its file as --plugin, or register it in Python before opening the index"


class NeedsCode(Exception):
    """The file is sound, but names a class or a method that this process does not have."""


def describe(
    method: str, encoder: SearchEncoder[Any], add_array: Callable[[np.ndarray], str]
) -> dict[str, Any]:
    """An encoder as JSON can hold it. `add_array` stores an array, and returns its name."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {"array": add_array(value)}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, dict):
            return {"fields": {name: plain(item) for name, item in value.items()}}
        return {"class": _NAMES.get(type(value), type(value).__name__)} | plain(_fields_of(value))

    fields = {"method": method, "settings": encoder.settings.plain(), "views": encoder.views}
    return {"class": "Encoder"} | plain(fields)


def restore(
    described: dict[str, Any], array: Callable[[str], np.ndarray]
) -> tuple[str, SearchEncoder[Any]]:
    """The method's name and its fitted encoder. `array` reads an array by its name."""
    name = described["fields"]["method"]

    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return [restored(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return array(value["array"])
        fields = {field: restored(item) for field, item in value["fields"].items()}
        if "class" not in value:
            return fields
        if "n_words" in fields:  # a signature, which may be a user's
            return _rebuilt(_signature_class(value["class"], encoder), fields)
        return _rebuilt(FIELDS[value["class"]][0], fields)

    def encoder_of(method: Method) -> SearchEncoder[Any]:
        stored = restored(described["fields"]["settings"]) | {"hold_out": True}
        return held_out(method, _still_valid({**method.settings.FORMERLY, **stored}, method))

    encoder = encoder_of(METHODS[name]) if name in METHODS else None
    views = restored(described["fields"]["views"])
    if encoder is None:
        if not views or any(view.embedding is not None for view in views):
            raise NeedsCode(f"was made by the method {name!r}: {_HOW}")
        encoder = encoder_of(signature_method(type(views[0].signature)))  # the class is enough
    encoder.views = views
    return name, encoder


def _still_valid(stored: dict[str, Any], method: Method) -> dict[str, Any]:
    """The views are what searches. A setting that is no longer accepted takes its default."""
    valid = {}
    for name, setting in method.settings.fields().items():
        with contextlib.suppress(KeyError, ValueError):
            valid[name] = setting.parse(stored[name])
        if setting.table and name in stored and name not in valid:
            raise NeedsCode(f"was made with {name}={stored[name]}, which is your own: {_HOW}")
    return valid


def _fields_of(value: Any) -> dict[str, Any]:
    if type(value) not in _NAMES:
        if isinstance(value, Signature):  # a user's, whose fields only the class itself knows
            return dict(vars(value))
        raise ValueError(
            f"an index cannot hold a {type(value).__name__}: "
            "a signature may keep only arrays, numbers, text, and lists and dicts of those"
        )
    listed = [*inspect.signature(type(value)).parameters, *_learnt(type(value))]
    if unlisted := set(vars(value)) - set(listed):
        raise ValueError(f"an index has no field for {type(value).__name__}.{min(unlisted)}")
    return {name: getattr(value, name) for name in listed if hasattr(value, name)}


def _rebuilt(kind: type, fields: dict[str, Any]) -> Any:
    parameters = inspect.signature(kind).parameters
    value = kind(**{name: fields[name] for name in parameters if name in fields})
    learnt = _learnt(kind) if kind in _NAMES else dict.fromkeys(fields, True)
    for name, is_required in learnt.items():
        if is_required or name in fields:
            setattr(value, name, fields[name])
    return value


def _learnt(kind: type) -> dict[str, bool]:
    """Each of the table's fields, and whether every such object has it."""
    _, names = FIELDS[_NAMES[kind]]
    return {name.removesuffix("?"): not name.endswith("?") for name in names.split()}


def _signature_class(name: str, encoder: SearchEncoder[Any] | None) -> type:
    """The method's own signature of that name, or ours, or else the newest that is defined."""
    defined: list[type] = [Signature]
    for kind in defined:
        defined += kind.__subclasses__()
    classes = {kind.__name__: kind for kind in defined}
    classes |= {stored: kind for stored, (kind, _) in FIELDS.items()}
    if encoder is not None:
        own = [type(recipe.signature) for recipe in encoder.recipes()]
        classes |= {kind.__name__: kind for kind in own}
    if name not in classes:
        raise NeedsCode(f"needs your own signature, the class {name}: {_HOW}")
    return classes[name]
