"""Index a folder of photographs, and search it with a photograph."""

from cbirbook.search.building import Summary, build_index
from cbirbook.search.index import Hit, PhotoIndex

__all__ = ["Hit", "PhotoIndex", "Summary", "build_index"]
