"""A row of a comparison: a method with its settings, a user's vectors, or both."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cbirbook.datasets import Dataset, is_name, split_level
from cbirbook.experiments.evaluation import encoder_for, evaluate
from cbirbook.experiments.result import Result
from cbirbook.retrieval.method import Encoder
from cbirbook.retrieval.settings import spelt
from cbirbook.retrieval.vectors import Source

Given = Dataset | str | os.PathLike[str]

_PLACEHOLDER = "{dataset}"


@dataclass(frozen=True)
class Contender:
    """One of the things that `compare` compares.

    Attributes
    ----------
    method : str, optional
        Without one, the `vectors` are ranked by their cosine.
    settings : mapping
    vectors : optional
        As for `evaluate`, or a function from a `Dataset` to those. In a file's name, ``{dataset}``
        stands for the data set's name or its folder's.
    label : str
        Its name in the table.
    """

    method: str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    vectors: Source | Callable[[Dataset], Source] | None = None
    label: str = ""

    @classmethod
    def parse(cls, text: str, is_file: bool = False) -> "Contender":
        """Read ``lgf``, ``lgf:energy=0.8,vectors=mine.npz`` or ``mine.npz:label=Ours``."""
        name, *tail = re.split(r":(?=\w+=)", text, maxsplit=1)
        given: dict[str, str] = {}
        for pair in re.split(r",\s*(?=\w+=)", tail[0]) if tail else []:
            key, _, value = pair.partition("=")
            if key in given:
                raise ValueError(f"{key} is given twice in {text}")
            given[key] = value
        label = given.pop("label", text)
        if is_file or name.lower().endswith(".npz"):
            return cls(None, given, name, label)
        vectors = given.pop("vectors", None)
        return cls(name, given, vectors, label)

    @property
    def title(self) -> str:
        """The `label`, or else a name in the form that `parse` reads."""
        is_file = isinstance(self.vectors, str | os.PathLike)
        vectors = str(self.vectors) if is_file else "vectors"
        pairs = [f"{name}={spelt(value)}" for name, value in self.settings.items()]
        if self.method and self.vectors is not None:
            pairs.append(f"vectors={vectors}" if is_file else vectors)
        return self.label or ":".join(filter(None, [self.method or vectors, ",".join(pairs)]))

    def encoder(self, later_seed: int = 0) -> Encoder[Any]:
        """With its own seed, or with one so much later."""
        has_vectors = self.vectors is not None
        seed = encoder_for(self.method, self.settings, has_vectors).settings.seed + later_seed
        return encoder_for(self.method, {**self.settings, "seed": seed}, has_vectors)

    def with_defaults(self, settings: Mapping[str, object]) -> "Contender":
        """Under the same title, with these settings where it does not set its own."""
        return replace(self, settings={**settings, **self.settings}, label=self.title)

    def source(self, dataset: Dataset, given: Given) -> Source | None:
        """Its vectors, if it has any, for the data set that the user gave as `given`."""
        source = self.vectors(dataset) if callable(self.vectors) else self.vectors
        if isinstance(source, str | os.PathLike):
            return os.fspath(source).replace(_PLACEHOLDER, _short_name(given))
        return source

    def evaluate(self, dataset: Dataset, given: Given) -> Result:
        """One run, with its own seed."""
        self.encoder()  # so that a setting called "vectors" is refused like any other
        return evaluate(dataset, self.method, vectors=self.source(dataset, given), **self.settings)


def _short_name(given: Given) -> str:
    if isinstance(given, Dataset):
        return given.name
    if is_name(given):
        return str(given)
    return Path(os.path.abspath(split_level(given)[0])).name  # noqa: PTH100 - a link keeps its name
