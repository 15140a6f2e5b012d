"""The commands that list, build, fetch, index and search."""

import json
from pathlib import Path

import click

from cbirbook.cli.base import json_option, load_plugins, main, plugin_option, set_option


@main.command()
@click.argument("name", required=False)
@plugin_option
def methods(name: str | None, plugins: tuple[Path, ...]) -> None:
    """List the methods with their settings and defaults, or explain those of the method NAME."""
    from cbirbook.listing import describe

    load_plugins(plugins)
    click.echo(describe(name))


@main.command()
@click.option(
    "--dataset", default="demo", show_default=True, help="A benchmark's name or a folder."
)
@click.option(
    "--out",
    type=Path,
    default="_build",
    show_default=True,
    help="The pages go in its html/ folder.",
)
def book(dataset: str, out: Path) -> None:
    """Execute every chapter, render the book, and print the path of index.html."""
    from cbirbook.experiments.book import build

    click.echo(build(dataset, out))


@main.command()
@click.argument("chapter", required=False)
@click.option("--only", multiple=True, metavar="EXPERIMENT", help="Just this one of CHAPTER's.")
def replicate(chapter: str | None, only: tuple[str, ...]) -> None:
    """Rewrite the records of CHAPTER, or of all, from the benchmarks at hand."""
    from cbirbook import chapters, datasets, locations
    from cbirbook.experiments import replication

    if only and not chapter:
        raise click.UsageError("--only needs a CHAPTER")
    names = [chapter] if chapter else chapters.with_file("study")
    written = 0
    for path in replication.replicate({name: chapters.experiments(name, only) for name in names}):
        click.echo(path)
        written += 1
    if not written:
        raise ValueError(
            f"{locations.data_dir()} lacks the benchmarks needed: "
            "run `cbirbook fetch`, or set CBIRBOOK_DATA"
        )
    if absent := [name for name in datasets.BENCHMARKS if not datasets.copies(name)]:
        click.echo(f"Not at hand, so their records are unchanged: {', '.join(absent)}.", err=True)


@main.command()
@click.argument("name")
@click.option(
    "--url", "urls", multiple=True, help="A mirror of a full set's archive. Repeat it for Holidays."
)
@click.option("--mirror", metavar="BASE", help="Get a subset from BASE/repository/commit/path.")
def fetch(name: str, urls: tuple[str, ...], mirror: str | None) -> None:
    """Download NAME into $CBIRBOOK_DATA. Run it again to resume.

    \b
    Our subsets: holidays-811, ukbench-800, ucid-500, sival-240, grocery-1356, grocery-120
    In full:     holidays, ukbench, ucid, grocery
    """
    from cbirbook.datasets.fetch import fetch

    click.echo(fetch(name, urls, mirror))


@main.command()
@click.argument("photos", type=Path)
@click.option("--out", type=Path, required=True, help="The index file to make or update.")
@click.option("--method", help="By default, the existing index's, or else best.")
@set_option
@plugin_option
def index(
    photos: Path, out: Path, method: str | None, settings: dict[str, str], plugins: tuple[Path, ...]
) -> None:
    """Index the folder tree PHOTOS. Run it again to add new photos and drop deleted ones."""
    from cbirbook.search import build_index

    if "method" in settings:
        raise click.UsageError("choose the method with --method, not --set")
    load_plugins(plugins)
    summary = build_index(photos, out, method, **settings)
    for message in summary.skipped:
        click.echo(f"skipped: {click.format_filename(message)}", err=True)
    for note in summary.notes:
        click.echo(note, err=True)
    click.echo(
        f"{click.format_filename(out)}: {summary.n_photos} photos; {summary.n_added} added, "
        f"{summary.n_dropped} dropped, {len(summary.skipped)} skipped"
        + (f"; {summary.n_left_out} other files left out" if summary.n_left_out else "")
        + ("; vocabulary learnt" if summary.learnt else "")
    )


@main.command()
@click.argument("file", type=Path)
@click.argument("query", type=Path)
@click.option("--top", default=10, show_default=True, help="How many photos to list.")
@json_option
@click.option("--html", "sheet", type=Path, help="Also write a contact sheet to this file.")
@plugin_option
def search(
    file: Path, query: Path, top: int, as_json: bool, sheet: Path | None, plugins: tuple[Path, ...]
) -> None:
    """Rank the photos in the index FILE by their likeness to the photo QUERY, best first."""
    from cbirbook.plots.sheet import write_sheet
    from cbirbook.search import PhotoIndex

    load_plugins(plugins)
    with PhotoIndex(file) as photos:
        hits = photos.search(query, top)
    if sheet:
        write_sheet(query, hits, sheet)
    if as_json:
        click.echo(json.dumps([{"path": str(path), "score": score} for path, score in hits]))
    else:
        for path, score in hits:
            click.echo(f"{score:7.2f}  {click.format_filename(path)}")
