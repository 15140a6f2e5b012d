"""Which methods can serve an index, and with which settings."""

from collections.abc import Mapping
from typing import Any

from cbirbook.experiments.methods import METHODS, method_named
from cbirbook.retrieval.method import Method, SearchEncoder, SearchSettings


def indexable() -> list[str]:
    """The methods that can encode an unseen query, with no labels."""
    return [name for name, method in METHODS.items() if issubclass(method.settings, SearchSettings)]


def index_encoder(name: str, given: Mapping[str, object]) -> SearchEncoder[Any]:
    """The encoder that `evaluate` uses with ``hold_out=True``."""
    method = method_named(name)
    if name not in indexable():
        takes_labels = method.encoder(method.settings()).takes_labels
        why = "needs labels to train on" if takes_labels else "cannot encode an unseen photo"
        raise ValueError(f"{name} {why}: an index can use {', '.join(indexable())}")
    return held_out(method, given)


def held_out(method: Method, given: Mapping[str, object]) -> SearchEncoder[Any]:
    """`index_encoder`, for a method that need not be in the table."""
    encoder = method.encoder(method.settings.parse({"hold_out": True, **given}))
    if not isinstance(encoder, SearchEncoder) or not encoder.settings.hold_out:
        raise ValueError("an index never sees its queries, so hold_out cannot be false")
    encoder.check_for_index()
    return encoder
