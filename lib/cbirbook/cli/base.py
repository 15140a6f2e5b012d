"""What all commands share: how they fail, and their common options."""

import atexit
import contextlib
import gc
import sys
import warnings
from pathlib import Path
from typing import Any

import click

from cbirbook import __version__, progress

#: In a context's `meta`: the name of each option, once for each time that it was given.
OPTIONS_IN_ORDER = "cbirbook.options"
#: Imports and a large index make a million objects, and next to no garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Left alone, click would keep the last of an option that is given twice, in silence."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            is_single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if is_single and given.count(option) > 1:
                is_rival = self.name == "evaluate" and option.name in ("method", "vectors")
                advice = "for several, use `cbirbook compare`" if is_rival else "keep one"
                raise click.UsageError(f"{option.opts[0]} is given more than once: {advice}")
        ctx.meta[OPTIONS_IN_ORDER] = [option.name for option in given]
        return super().parse_args(ctx, args)


class _Commands(click.Group):
    command_class = _Command

    def invoke(self, ctx: click.Context) -> Any:
        progress.always_show = True
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # or Python spends up to a second collecting garbage as it ends
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None  # one line, without the usage
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except Exception as error:
            detail = " ".join(str(error).split())
            # OpenCV has an error of its own for it.
            if not isinstance(error, MemoryError) and "Insufficient memory" not in detail:
                raise
            raise click.ClickException(f"out of memory: {detail}".removesuffix(": ")) from error


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cbirbook")
def main() -> None:
    """Teach, rerun and judge three image-retrieval papers.

    \b
    Environment:
      CBIRBOOK_DATA      the folder of benchmarks
      CBIRBOOK_CACHE     the folder of cached features
      CBIRBOOK_CACHE_GB  the cache's size limit (8)
      CBIRBOOK_RESULTS   where `replicate` writes records
    """


def pairs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"expected NAME=VALUE, not {text!r}")
        if name in found:
            raise click.BadParameter(f"{name} is given twice")
        found[name] = value
    return found


set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=pairs,
    help="Change a setting. May be repeated.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers are to do the work."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=Path,
    metavar="FILE.py",
    help="Run this file first, for the descriptors and signatures that it registers.",
)


def load_plugins(files: tuple[Path, ...]) -> None:
    for file in files:
        from cbirbook.experiments import load_plugin

        with contextlib.redirect_stdout(sys.stderr):  # standard output may be read as JSON
            load_plugin(file)
