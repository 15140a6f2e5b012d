"""The commands that index photos, search them and group them."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cbirbook.cli.base import (
    json_option,
    load_plugins,
    main,
    plugin_option,
    scheduler_option,
    set_option,
)

if TYPE_CHECKING:
    from cbirbook.search import Hit

_OPTIONS = {"method": "--method", "compact": "--compact", "drop_missing": "--drop-missing"}


@main.command()
@click.argument("photos", type=Path)
@click.option("--out", type=Path, required=True, help="The index file to make or update.")
@click.option("--method", help="By default, the existing index's, or else best.")
@set_option
@click.option(
    "--compact/--no-compact",
    default=None,
    help="Keep long vectors and keypoints as bits. By default, a new index does.",
)
@click.option(
    "--drop-missing",
    is_flag=True,
    help="Drop every photo that is not found or cannot be read, however many they are.",
)
@plugin_option
@scheduler_option
def index(
    photos: Path,
    out: Path,
    method: str | None,
    settings: dict[str, str],
    compact: bool | None,
    drop_missing: bool,
    plugins: tuple[Path, ...],
    scheduler: str | None,
) -> None:
    """Index the folder tree PHOTOS. Run it again to resume, or to follow changes to the photos."""
    from cbirbook.parallel import cluster
    from cbirbook.search import build_index

    for name in settings.keys() & _OPTIONS.keys():
        raise click.UsageError(f"choose the {name} with {_OPTIONS[name]}, not --set")
    load_plugins(plugins)
    with cluster(scheduler):
        summary = build_index(
            photos, out, method, compact=compact, drop_missing=drop_missing, **settings
        )
    for message in summary.skipped:
        click.echo(f"skipped: {_printable(message)}", err=True)
    for note in summary.notes:
        click.echo(_printable(note), err=True)
    click.echo(
        f"{_printable(out)}: {summary.n_photos} photos; {summary.n_added} added, "
        f"{summary.n_dropped} dropped, {len(summary.skipped)} skipped"
        + (f"; {summary.n_kept} kept without their files" if summary.n_kept else "")
        + (f"; {summary.n_left_out} other files left out" if summary.n_left_out else "")
        + ("; vocabulary learnt" if summary.learnt else "")
    )


@main.command()
@click.argument("file", type=Path)
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True, type=Path)
@click.option("--top", default=10, show_default=True, help="How many photos to list.")
@click.option("--box", metavar="X0,Y0,X1,Y1", help="Search by this part of the query, in pixels.")
@json_option
@click.option("--html", "sheet", type=Path, help="Also write a contact sheet to this file.")
@plugin_option
def search(
    file: Path,
    queries: tuple[Path, ...],
    top: int,
    box: str | None,
    as_json: bool,
    sheet: Path | None,
    plugins: tuple[Path, ...],
) -> None:
    """Rank the photos in the index FILE by their likeness to each QUERY, best first.

    A QUERY is a photo, or a folder tree of them.
    """
    from cbirbook.images import ImageError
    from cbirbook.plots import results
    from cbirbook.plots.sheet import check_page
    from cbirbook.search import PhotoIndex
    from cbirbook.search.queries import checked_box

    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    region = None if box is None else checked_box(box.split(","))
    paths = [path for query in queries for path in _photos_in(query)]
    is_single = len(queries) == 1 and not queries[0].is_dir()
    if sheet:
        check_page(sheet)
    load_plugins(plugins)
    answers, sections = [], []
    with PhotoIndex(file) as photos:
        for path in paths:
            try:
                hits = photos.search(path, top, region)
            except ImageError as error:
                if is_single:
                    raise
                click.echo(f"skipped: {_printable(error)}", err=True)
                continue
            answers.append({"query": str(path), "hits": list(map(_plain, hits))})
            if sheet:
                sections.append(results.section(photos, path, region, hits))
            if not as_json:
                _print_hits(None if is_single else path, hits)
            if not any(hit.match for hit in hits):
                click.echo(f"No match for {_printable(path)}.", err=True)
    if sheet and sections:
        results.write_sheet(sections, sheet)
    if as_json:
        click.echo(json.dumps(answers[0]["hits"] if is_single else answers))
    if len(answers) < len(paths):
        raise ValueError(f"{len(paths) - len(answers)} of {len(paths)} queries were skipped")


@main.command()
@click.argument("file", type=Path)
@json_option
@plugin_option
def groups(file: Path, as_json: bool, plugins: tuple[Path, ...]) -> None:
    """List the sets of photos of one scene in the index FILE, and mark those that are copies."""
    from cbirbook.search import PhotoIndex

    load_plugins(plugins)
    with PhotoIndex(file) as photos:
        found = photos.groups()
    if not found:
        click.echo("No two photos match.", err=True)
    if as_json:
        click.echo(json.dumps([list(map(str, group.paths)) for group in found]))
        return
    for number, group in enumerate(found, 1):
        click.echo(f"Group {number}: {len(group.paths)} photos")
        for path in group.paths:
            mark = f"  (copy of {_printable(group.copies[path])})" if path in group.copies else ""
            click.echo(f"  {_printable(path)}{mark}")


def _photos_in(query: Path) -> list[Path]:
    from cbirbook.images import find_files, is_image

    if not query.is_dir():
        return [query]
    if paths := list(filter(is_image, find_files(query))):
        return paths
    raise ValueError(f"there are no photos in {query}")


def _plain(hit: "Hit") -> dict[str, Any]:
    plain = {"path": str(hit.path), "score": hit.score, "match": hit.match, "inliers": hit.inliers}
    return plain if hit.state == "unchanged" else plain | {"state": hit.state}


def _print_hits(heading: Path | None, hits: list["Hit"]) -> None:
    if heading:
        click.echo(f"{_printable(heading)}:")
    for hit in hits:
        verdict = "match" if hit.match else "-"
        inliers = "" if hit.inliers is None else f"{hit.inliers:4} inliers  "
        state = "" if hit.state == "unchanged" else f"({hit.state})  "
        click.echo(f"{hit.score:7.2f}  {verdict:5}  {inliers}{state}{_printable(hit.path)}")


def _printable(text: object) -> str:
    """A file's name may hold line breaks, a terminal's commands, or bytes that are not text."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", click.format_filename(str(text))
    )
