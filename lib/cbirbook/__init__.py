"""Three image-retrieval papers, implemented, rerun and judged."""

from importlib.metadata import version

from cbirbook import sources  # noqa: F401 - it must see the files before any is imported

__version__ = version("cbirbook")
