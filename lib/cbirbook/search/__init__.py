"""Index a folder of photographs, and search it with a photograph."""

from cbirbook.search.building import Summary, build_index
from cbirbook.search.groups import Group
from cbirbook.search.hits import Hit
from cbirbook.search.index import PhotoIndex

__all__ = ["Group", "Hit", "PhotoIndex", "Summary", "build_index"]
