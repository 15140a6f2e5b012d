"""List a folder tree, and tell the photos in it from the rest."""

import os
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp"}
    | {".heic", ".heif", ".hif", ".avif", ".bmp", ".gif", ".ppm", ".pgm"}
)
#: What Windows, macOS, Linux and network drives keep beside a user's files: deleted photos too.
_LITTER = frozenset(
    {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "lost+found", "system volume information"}
    | {"$recycle.bin", "#recycle", "@recycle", "#snapshot", "@recently-snapshot"}
)
_KINDS_NAMED = 4


def _stop(error: OSError) -> None:
    raise error


def find_files(folder: Path, on_error: Callable[[OSError], None] = _stop) -> list[Path]:
    """List a folder tree, sorted, without hidden files and what operating systems leave behind.

    A link to a folder elsewhere is followed, once. One that leads back into the tree, or above it,
    is not. `on_error` is called for a folder that cannot be listed.
    """
    return sorted(folder / name for name in find_names(folder, on_error))


def find_names(folder: Path, on_error: Callable[[OSError], None] = _stop) -> list[str]:
    """`find_files` as text, below `folder` and unsorted, which is far quicker for a large tree."""

    def wanted(name: str) -> bool:
        return not name.startswith(".") and name.lower() not in _LITTER

    def is_new(subfolder: Path) -> bool:
        real = subfolder.resolve()
        if not subfolder.is_symlink():
            return real not in trees
        if any(real.is_relative_to(tree) for tree in trees) or trees[0].is_relative_to(real):
            return False
        trees.append(real)
        return True

    found: list[str] = []
    trees = [folder.resolve()]
    for parent, subfolders, names in os.walk(folder, onerror=on_error, followlinks=True):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += [prefix + name for name in names if wanted(name)]
        subfolders[:] = [
            name for name in sorted(subfolders) if wanted(name) and is_new(Path(parent, name))
        ]
    return found


def is_image(path: str | Path) -> bool:
    """Whether the file's suffix is that of a format that we read."""
    _, suffix = os.path.splitext(path)  # noqa: PTH122 - a Path for each file would be slow
    return suffix.lower() in SUFFIXES


def left_out(files: Collection[Path], folder: Path) -> tuple[str, ...]:
    """A sentence that counts these files by their suffix, unless there are none."""
    if not files:
        return ()
    counts = Counter(path.suffix.lower() or "with no suffix" for path in files)
    kinds = [f"{count} {suffix}" for suffix, count in counts.most_common(_KINDS_NAMED)]
    if len(counts) > _KINDS_NAMED:
        kinds.append("…")
    example = min(files).relative_to(folder)
    return (f"Files left out: {len(files)} ({', '.join(kinds)}), such as {example}.",)
