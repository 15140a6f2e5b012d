"""Download a benchmark from its publisher."""

import ftplib
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import pooch

from cbirbook.datasets.table import BENCHMARKS
from cbirbook.images import find_files, is_image
from cbirbook.locations import data_dir
from cbirbook.parallel import track

#: No benchmark unpacks to a third of this many bytes.
MAX_UNPACKED = 10 * 1024**3
_FAILURES = (
    OSError,
    EOFError,
    ValueError,
    ftplib.Error,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


def fetch(name: str, urls: Sequence[str] = ()) -> Path:
    """Download, unpack and count a benchmark, then move it into the data folder whole.

    `urls` replaces the publisher's addresses with a mirror's. Returns the benchmark's folder.
    """
    sources = {key: entry.source for key, entry in BENCHMARKS.items() if entry.source}
    if name not in sources:
        raise ValueError(f"unknown benchmark {name!r}: choose from {', '.join(sources)}")
    source, target = sources[name], data_dir() / name
    if target.exists():
        raise ValueError(f"{target} already exists; move it away to download {name} again")
    advice = f"{source.by_hand} in {target}"
    if not (urls := urls or source.urls):
        raise ValueError(f"no download address is known for {name}. {advice}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{name}-", dir=target.parent) as scratch:
        archive, draft = Path(scratch, "archive"), Path(scratch, name)
        draft.mkdir()
        try:
            for url in urls:
                download = pooch.FTPDownloader if url.startswith("ftp:") else pooch.HTTPDownloader
                download(progressbar=True, timeout=60, chunk_size=1 << 16)(url, str(archive), None)
                _unpack(archive, draft, source.keep)
            _check_complete(name, draft)
        except _FAILURES as error:
            reason = " ".join(str(error).split())
            raise ValueError(f"could not fetch {name} from {url} ({reason}). {advice}") from error
        draft.rename(target)
    return target


def _unpack(archive: Path, folder: Path, keep: str) -> None:
    """Copy out the regular files that `keep` matches. Links and permissions are never restored."""
    unpacked = 0
    for name, size, open_member in track(_members(archive), "unpacking"):
        if name.startswith("/") or ".." in PurePosixPath(name).parts or re.search(r"[\\:]", name):
            raise ValueError(f"the archive holds an unsafe path, {name!r}")
        if (unpacked := unpacked + size) > MAX_UNPACKED:
            raise ValueError(f"the archive unpacks to more than {MAX_UNPACKED:,} bytes")
        if match := re.search(rf"(?:^|/){keep}$", name):
            path = folder / match[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            with open_member() as member, path.open("wb") as file:
                shutil.copyfileobj(member, file)


def _members(archive: Path) -> Iterator[tuple[str, int, Callable[[], IO[bytes]]]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                yield info.filename, info.file_size, partial(zipped.open, info)
    else:
        with tarfile.open(archive) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                yield member.name, member.size, partial(tarfile.ExFileObject, tar, member)


def _check_complete(name: str, folder: Path) -> None:
    files = find_files(folder)
    expected = BENCHMARKS[name].size_in_full(files)
    if (found := sum(map(is_image, files))) != expected or not found:
        raise ValueError(f"it holds {found} images, not {expected}")
    BENCHMARKS[name].load(folder, files)  # fails if the ground truth is missing
