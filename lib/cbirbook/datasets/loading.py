"""Turn a name or a folder into a data set."""

import os
from dataclasses import replace
from pathlib import Path

from cbirbook.datasets import folders, judgements, oxford, revisited, subsets
from cbirbook.datasets.benchmark import Benchmark
from cbirbook.datasets.dataset import Dataset
from cbirbook.datasets.demo import demo
from cbirbook.datasets.table import BENCHMARKS, subset_names
from cbirbook.images import find_files, is_image, left_out
from cbirbook.locations import data_dir


def load(name_or_path: str | os.PathLike[str]) -> Dataset:
    """Load ``"demo"``, a benchmark or one of our subsets under ``$CBIRBOOK_DATA``, or a folder.

    A benchmark's name means our subset of it, unless the benchmark has a folder. In a folder of
    your own, each subfolder is a group, or else a side of a split, unless it holds a ground truth:
    ``judgements.csv``, Oxford's text files, or a revisited set's pickle. For the last, write the
    level after the folder, as in ``roxford5k:hard``. Write ``./holidays`` for a folder that has a
    benchmark's name.
    """
    if not is_name(name_or_path):
        return _load_folder(name_or_path)
    name = str(name_or_path).lower()
    if name == "demo":
        return demo()
    if name in BENCHMARKS and _folder(name).is_dir():
        return BENCHMARKS[name].load(_folder(name), _files_with_images(_folder(name)))
    subset = name if name in subset_names() else _recorded_subset(name)
    if subset and (root := _find_subset(subset)):
        return _load_subset(subset, root)
    commands = [f"`cbirbook fetch {_folder(name).name}`"]
    if subset and subset != name:
        commands.append(f"`cbirbook fetch {_folder(subset).name}` for our part of it")
    raise ValueError(
        f"{name} is not in {data_dir()}: run {', or '.join(commands)}, "
        "or set CBIRBOOK_DATA to the folder that holds it"
    )


def is_name(name_or_path: str | os.PathLike[str]) -> bool:
    """Whether `load` takes this for a name, and not for a path."""
    if not isinstance(name_or_path, str):
        return False
    name = name_or_path.lower()
    if name in subset_names():
        return _folder(name).is_dir() or not Path(name_or_path).is_dir()
    return name == "demo" or name in BENCHMARKS


def available() -> list[str]:
    """The benchmarks and the subsets that are on this machine."""
    return [*filter(copies, BENCHMARKS), *filter(_find_subset, subset_names())]


def copies(benchmark: str) -> list[str]:
    """The names under which a benchmark is here: its own folder's, and our subset's if it differs."""
    own = _folder(benchmark)
    names = [benchmark] if own.is_dir() else []
    subset = _recorded_subset(benchmark)
    if subset and _folder(subset).is_dir() and not subsets.listed(_folder(subset).name).is_in(own):
        names.append(subset)
    return names


def _folder(name: str) -> Path:
    if name in subset_names():
        _, folder = subset_names()[name]
    else:
        folder = BENCHMARKS[name].folder or name
    return (data_dir() / folder).absolute()


def _recorded_subset(benchmark: str) -> str | None:
    sizes = BENCHMARKS[benchmark].subsets
    return f"{benchmark}-{sizes[0]}" if sizes else None


def _find_subset(name: str) -> Path | None:
    """Its own folder, or else a larger copy of its benchmark that holds its very files."""
    if _folder(name).is_dir():
        return _folder(name)
    benchmark, list_name = subset_names()[name]
    larger = [_folder(other) for other in (benchmark, _recorded_subset(benchmark)) if other]
    return next(filter(subsets.listed(list_name).is_in, larger), None)


def _load_subset(name: str, root: Path) -> Dataset:
    benchmark, list_name = subset_names()[name]
    subset = subsets.listed(list_name)
    if subset.is_in(root):
        return BENCHMARKS[benchmark].load(root, subset.paths(root))
    dataset = BENCHMARKS[benchmark].load(root, _files_with_images(root))
    remark = (
        f"The files in {root} are not all those of {list_name}, so scores may differ from ours."
    )
    return replace(dataset, remarks=(*dataset.remarks, remark))


def _load_folder(path: str | os.PathLike[str]) -> Dataset:
    folder, level = split_level(path)
    root = Path(folder).expanduser().resolve()
    if folder == "" or not root.is_dir():
        names = ", ".join(["demo", *BENCHMARKS, *subset_names()])
        raise ValueError(f"{str(path)!r} is neither a folder nor one of {names}")
    files = _files_with_images(root)
    if dataset := _by_its_ground_truth(root, files, level):
        return dataset
    for name, benchmark in BENCHMARKS.items():
        if benchmark.recognises(root, files):
            return _by_the_rules_of(name, benchmark, root, files)
    return replace(folders.read(root, files), folder=root)


def split_level(path: str | os.PathLike[str]) -> tuple[str, str]:
    """A folder, and the level of a revisited set that is written after it, or ""."""
    folder, colon, level = os.fspath(path).rpartition(":")
    if colon and level.lower() in revisited.LEVELS and not Path(path).expanduser().is_dir():
        return folder, level.lower()
    return os.fspath(path), ""


def _by_its_ground_truth(root: Path, files: list[Path], level: str) -> Dataset | None:
    kinds = [revisited] if level else [judgements, revisited, oxford]
    readers = {truth: kind.read for kind in kinds for truth in kind.find(root, files)}
    if level and not readers:
        raise ValueError(f"{root} has no gnd_NAME.pkl, so it has no level {level}")
    if not readers:
        return None
    if len(readers) > 1:
        first, second, *_ = readers
        raise ValueError(
            f"{first} and {second} are each a ground truth: keep one in the folder. "
            "A level after its name, such as :medium, picks a revisited set's"
        )
    ((truth, read),) = readers.items()
    dataset = read(truth, root, files, *filter(None, [level]))
    unused = [path for path in set(files) - set(dataset.paths) if not _is_truth(path, truth)]
    source = (
        f"The ground truth is in {truth.relative_to(root) if truth != root else 'its text files'}."
    )
    if n_boxes := sum(map(bool, dataset.boxes or ())):
        source += f" Queries that are cropped to a box: {n_boxes:,}."
    return replace(
        dataset, folder=root, remarks=(source, *dataset.remarks, *left_out(unused, root))
    )


def _is_truth(path: Path, truth: Path) -> bool:
    return path == truth or (path.parent == truth and path.suffix == ".txt")


def _by_the_rules_of(name: str, benchmark: Benchmark, root: Path, files: list[Path]) -> Dataset:
    """File names choose the protocol. The benchmark's title takes more: anyone has a 100000.jpg."""
    dataset = benchmark.load(root, files)
    is_complete = len(dataset) == benchmark.size_in_full(files)
    if is_complete or root == _folder(name).resolve() or subsets.are_known(dataset.paths):
        return dataset
    remark = (
        f"The photos in {root.name} are named like those of the benchmark {name}, so its rules "
        "group them. If they are a part of it, the score is not comparable with published ones."
    )
    return replace(dataset, name=root.name, is_part=False, remarks=(*dataset.remarks, remark))


def _files_with_images(root: Path) -> list[Path]:
    files = find_files(root)
    if not any(map(is_image, files)):
        raise ValueError(" ".join([f"there are no images in {root}.", *left_out(files, root)]))
    return files
