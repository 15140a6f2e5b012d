"""The commands that list, build, replicate and fetch."""

from pathlib import Path

import click

from cbirbook.cli.base import load_plugins, main, plugin_option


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
