"""Make a method of a user's `Signature`, with settings read from its constructor."""

import inspect
from dataclasses import make_dataclass
from types import GenericAlias
from typing import Annotated, Any, get_args, get_origin

from cbirbook.retrieval.method import Method
from cbirbook.retrieval.methods.signatures import ResidualSettings, SignatureSettings, by_signature
from cbirbook.retrieval.settings import Setting, fitting, unknown
from cbirbook.signatures import Signature
from cbirbook.signatures.base import ResidualSignature


def signature_method(kind: type[Signature], **defaults: object) -> Method:
    """The method that ranks by this signature. Its parameters become settings."""
    base = ResidualSettings if issubclass(kind, ResidualSignature) else SignatureSettings
    settings = base.fields()
    for name, parameter in inspect.signature(kind, eval_str=True).parameters.items():
        if parameter.default is parameter.empty or name == "random_state":
            continue
        if name in settings:
            defaults.setdefault(name, parameter.default)
        else:
            settings[name] = _setting(parameter, f"a parameter of {kind.__name__}")
    for name in defaults:
        if name not in settings:
            raise unknown("setting", name, settings)
    fields = [
        (name, setting.kind, fitting(defaults.get(name, setting.default), setting.meaning))
        for name, setting in settings.items()
    ]
    made = make_dataclass(f"{kind.__name__}Settings", fields, bases=(base,), frozen=True)
    return by_signature(kind.__name__, kind, made)


def _setting(parameter: inspect.Parameter, meaning: str) -> Setting:
    kind = parameter.annotation
    if kind is parameter.empty:
        kind = Any if parameter.default is None else type(parameter.default)
    if kind in (list, tuple):
        items = {type(item) for item in parameter.default or ()}
        item = items.pop() if len(items) == 1 else float
        kind = GenericAlias(kind, (item, ...) if kind is tuple else item)
    if get_origin(kind) is Annotated:
        meaning = next((note for note in get_args(kind) if isinstance(note, str)), meaning)
    return Setting(parameter.name, kind, parameter.default, meaning)
