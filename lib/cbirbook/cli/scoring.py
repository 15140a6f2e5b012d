"""The commands that score methods: `evaluate`, `compare` and `sweep`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cbirbook.cli.base import (
    OPTIONS_IN_ORDER,
    json_option,
    load_plugins,
    main,
    pairs,
    plugin_option,
    scheduler_option,
    set_option,
)

if TYPE_CHECKING:
    from cbirbook.experiments import Result

_CUTOFFS = (1, 5, 10, 100)


@main.command()
@click.argument("dataset")
@click.option("--method", help="One of those that `cbirbook methods` lists.")
@click.option(
    "--vectors",
    metavar="FILE",
    help="An .npz of your own names and vectors, to rank by cosine or to feed to --method.",
)
@set_option
@plugin_option
@json_option
@click.option("--plot", type=Path, help="Draw precision against recall: a .png, .pdf or .svg.")
@click.option("--html", "page", type=Path, help="Write a page of the queries that lose most.")
@click.option(
    "--against", metavar="METHOD", help="A rival for --plot and --html, as NAME:SETTING=VALUE."
)
@click.option("--trec", "run", type=Path, help="Write a TREC run, and a .qrels file beside it.")
@scheduler_option
def evaluate(
    dataset: str,
    method: str | None,
    vectors: str | None,
    settings: dict[str, str],
    plugins: tuple[Path, ...],
    as_json: bool,
    plot: Path | None,
    page: Path | None,
    against: str | None,
    run: Path | None,
    scheduler: str | None,
) -> None:
    """Score a method on DATASET: demo, a benchmark's or a subset's name, or a folder."""
    if method is None and vectors is None:
        raise click.UsageError("Missing option '--method' or '--vectors'.")
    if against and not (plot or page):
        raise click.UsageError("--against is for --plot and --html. For a table, use `compare`.")
    if method and "=" in method:
        raise click.UsageError("give the method's settings with --set NAME=VALUE")
    from cbirbook import datasets

    data = datasets.load(dataset)
    click.echo(data.explanation, err=True)

    from cbirbook import parallel  # slow, so a wrong folder is told first
    from cbirbook.experiments import Contender

    load_plugins(plugins)
    _check_reports(plot, page, run)
    ours = Contender(method, settings, vectors)
    seed = ours.encoder().settings.seed
    rival = Contender.parse(against).with_defaults({"seed": seed}) if against else None
    if rival:
        rival.encoder()
        if rival.title == ours.title:
            raise click.UsageError(f"--against {against} is the very run that is evaluated")
    data = data.for_seed(seed)
    with parallel.cluster(scheduler):
        result = ours.evaluate(data, dataset)
        runs = {ours.title: result}
        if rival:
            runs[rival.title] = rival.evaluate(data, dataset)
    if n_blank := result.is_blank.sum():
        click.echo(f"Queries that are blank or tiny, and score 0: {n_blank:,}.", err=True)
    click.echo(json.dumps(_summary(result)) if as_json else repr(result))
    _write_reports(runs, plot, page, run)


def _summary(result: "Result") -> dict[str, Any]:
    return {
        "dataset": result.dataset.title,
        "method": result.method,
        "metric": result.dataset.metric,
        "score": result.score,
        "recall_at": {k: result.recall_at(k) for k in _CUTOFFS},
        "n_images": result.dataset.n_photos,
        "n_queries": len(result.dataset.queries),
        "fingerprint": result.dataset.fingerprint,
        "is_part": result.dataset.is_part,
        "dropped_queries": result.dataset.dropped_queries,
        "settings": result.settings,
        "details": result.details,
    }


def _check_reports(plot: Path | None, page: Path | None, run: Path | None) -> None:
    """Before the work, which a wrong name would otherwise waste."""
    if plot:
        from cbirbook.plots.recall import check_plot

        check_plot(plot)
    if page:
        from cbirbook.plots.sheet import check_page

        check_page(page)
    if run:
        from cbirbook.experiments.trec import files_of

        files_of(run)


def _write_reports(
    runs: dict[str, "Result"],
    plot: Path | None,
    page: Path | None,
    run: Path | None,
) -> None:
    result, *rivals = runs.values()
    if plot:
        from cbirbook.plots.recall import save_plot
        from cbirbook.plots.style import use_book_style

        use_book_style()
        save_plot(runs, plot)
    if page:
        from cbirbook.plots.failures import write_failures

        write_failures(result, page, rivals[0] if rivals else None, titles=list(runs))
    if run:
        from cbirbook.experiments.trec import write_trec

        write_trec(result, run)


@main.command()
@click.argument("datasets", nargs=-1, required=True)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME[:SETTING=VALUE,…]",
    help="A row of the table. Besides settings, it takes vectors=FILE and label=TEXT.",
)
@click.option(
    "--vectors",
    "files",
    multiple=True,
    metavar="FILE[:label=TEXT]",
    help="A row for your own vectors, by cosine. {dataset} in FILE is each data set's name.",
)
@click.option("--seeds", default=1, show_default=True, help="How many seeds to average.")
@set_option
@plugin_option
@click.option("--out", "outs", type=Path, multiple=True, help="Also write a .csv, .md or .tex.")
@json_option
@click.option("--fresh", is_flag=True, help="Take no run from the book's records.")
@scheduler_option
def compare(
    datasets: tuple[str, ...],
    methods: tuple[str, ...],
    files: tuple[str, ...],
    seeds: int,
    settings: dict[str, str],
    plugins: tuple[Path, ...],
    outs: tuple[Path, ...],
    as_json: bool,
    fresh: bool,
    scheduler: str | None,
) -> None:
    """Score several methods on DATASETS, and test each against the first that is named."""
    if not methods and not files:
        raise click.UsageError("Missing option '--method' or '--vectors'.")
    from cbirbook import experiments, parallel
    from cbirbook.experiments import Contender, tables

    load_plugins(plugins)
    for out in outs:
        tables.writer_for(out)
    texts = {"methods": iter(methods), "files": iter(files)}
    order = [name for name in click.get_current_context().meta[OPTIONS_IN_ORDER] if name in texts]
    contenders = [Contender.parse(next(texts[name]), is_file=name == "files") for name in order]
    with parallel.cluster(scheduler):
        standings = experiments.compare(datasets, contenders, seeds, settings, reuse=not fresh)
    for row in standings.rows:
        if row["recorded"]:
            click.echo(
                f"{row['method']} on {row['dataset']}: reused {row['recorded']} of {seeds} runs "
                f"from the records ({', '.join(row['records'])}). --fresh runs them here.",
                err=True,
            )
    click.echo(json.dumps(standings.rows) if as_json else repr(standings))
    for out in outs:
        standings.save(out)


@main.command()
@click.argument("chapter")
@click.option(
    "--grid",
    multiple=True,
    required=True,
    metavar="NAME=V1,V2",
    callback=pairs,
    help="A parameter and its values. May be repeated; every combination runs.",
)
@set_option
@plugin_option
@click.option(
    "--out", type=Path, required=True, help="For the notebooks, results.csv and results.png."
)
@click.option(
    "--whole", is_flag=True, help="Run all of the chapter, not only what gives the score."
)
@scheduler_option
def sweep(
    chapter: str,
    grid: dict[str, str],
    settings: dict[str, str],
    plugins: tuple[Path, ...],
    out: Path,
    whole: bool,
    scheduler: str | None,
) -> None:
    """Run CHAPTER's notebook over a grid of parameters. Run it again to resume."""
    from cbirbook.kernels import Kernel

    values = {name: [value.strip() for value in text.split(",")] for name, text in grid.items()}
    with Kernel() as kernel:
        if scheduler is None:
            kernel.start()  # so that it imports the library while we do
        from cbirbook import parallel
        from cbirbook.experiments import sweeps
        from cbirbook.plots.sweep import save_plot

        load_plugins(plugins)
        with parallel.cluster(scheduler):
            rows = sweeps.sweep(chapter, values, out, settings, whole, kernel)
    save_plot(rows, list(grid), out.expanduser() / "results.png")
    click.echo(out / "results.csv")
    failed = [row for row in rows if row["status"] == "failed"]
    for row in failed:
        point = " ".join(f"{name}={row[name]}" for name in grid if row[name] is not None)
        click.echo(f"{point}: {row['error']}", err=True)
    if failed:
        raise ValueError(f"{len(failed)} of {len(rows)} runs failed")
