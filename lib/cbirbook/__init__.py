"""Three image-retrieval papers, implemented, rerun and judged."""

from importlib.metadata import version

__version__ = version("cbirbook")
