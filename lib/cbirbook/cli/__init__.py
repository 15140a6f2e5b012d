"""The ``cbirbook`` command. Each subcommand imports what it needs, so that the others start fast."""

from cbirbook.cli import commands, scoring, searching  # noqa: F401 - they add themselves
from cbirbook.cli.base import main

__all__ = ["main"]
