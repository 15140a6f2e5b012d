"""Decide whether an index's vectors can stay, from what the user asks and how the photos changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cbirbook.experiments.methods import method_named
from cbirbook.images import ImageError, read_image
from cbirbook.parallel import parallel_map
from cbirbook.retrieval.fingerprint import is_ours
from cbirbook.retrieval.method import SearchEncoder
from cbirbook.retrieval.photos import MAX_TRAINING_PHOTOS
from cbirbook.search.encoders import index_encoder
from cbirbook.search.fits import Fit
from cbirbook.search.survey import File, Survey


@dataclass(frozen=True)
class Wish:
    """The index that the user asks for."""

    method: str
    encoder: SearchEncoder[Any]
    is_compact: bool

    def plain(self) -> dict[str, Any]:
        settings = self.encoder.settings.plain()
        return {"method": self.method, "settings": settings, "is_compact": self.is_compact}


def plain_wish_of(fit: Fit) -> dict[str, Any]:
    return Wish(fit.method, fit.encoder, fit.is_compact).plain()


def wish_for(
    method: str,
    given: Mapping[str, object],
    compact: bool | None,
    earlier: Sequence[dict[str, Any]],
) -> Wish:
    """What is not given is as in the last of the `earlier` wishes with that method."""
    defaults = getattr(method_named(method).settings, "FOR_AN_INDEX", {})
    stored = {wish["method"]: wish for wish in earlier}.get(method)
    if stored is None:
        stored = {"settings": defaults, "is_compact": True}
    encoder = index_encoder(method, {**stored["settings"], **given})
    return Wish(method, encoder, stored["is_compact"] if compact is None else compact)


def has_the_views(fit: Fit, wish: Wish) -> bool:
    """Whether its vectors are those that the wish would make. A user's code may have changed."""
    if fit.method != wish.method or not is_ours(*wish.encoder.code()):
        return False
    return bool(fit.encoder.settings.plain("fitting") == wish.encoder.settings.plain("fitting"))


def is_outgrown(fit: Fit, contents: Mapping[str, bool], found: Survey) -> bool:
    """Whether half the photos are new since the fit, and it is worth encoding all again for that.

    In a large collection that is so only if this run has as many to encode anyway.
    """
    if found.kept:  # they could not be encoded again
        return False
    if not fit.is_complete:
        return len(found.files) >= 2 * fit.n_files
    learnt = [contents.get(found.entries[name].digest) for name in found.known]
    n_learnt = sum(map(bool, learnt))

    def with_so_many_new(n_new: int) -> bool:
        n_photos = len(learnt) + n_new
        is_affordable = n_photos <= 2 * MAX_TRAINING_PHOTOS or 2 * n_new >= n_photos
        return n_photos >= max(2, 2 * n_learnt) and is_affordable

    def is_readable(file: File) -> bool:
        try:
            read_image(found.folder / file.name, max_side=64)
        except ImageError:
            return False
        return True

    new = [file for file in found.files if file.name not in found.known]
    if not with_so_many_new(len(new)):
        return False
    # Files that can never be read would otherwise have every run learn again.
    checked = zip(new, parallel_map(is_readable, new, "checking photos"), strict=True)
    unreadable = [file.name for file, can_be_read in checked if not can_be_read]
    are_kept = any(name in found.entries for name in unreadable)
    return not are_kept and with_so_many_new(len(new) - len(unreadable))


def outdated(wish: Wish, given: Mapping[str, object], compact: bool | None) -> list[str]:
    """Notes on what an index has kept from an earlier release."""
    settings = wish.encoder.settings
    values = settings.plain()
    kept = [
        f"{name}={value}"
        for name, value in settings.FORMERLY.items()
        if values[name] == value and name not in given
    ]
    notes = []
    if kept:
        notes.append(
            f"This index keeps {', '.join(kept)}, as in earlier releases. Today's defaults rank "
            "better: to get them, delete the index and make it again."
        )
    if compact is None and not wish.is_compact and wish.encoder.needs_sketches():
        notes.append(
            "This index is not compact. --compact makes it far smaller, and reads no photo."
        )
    return notes
