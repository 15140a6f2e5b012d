"""Benchmarks, folders of photographs and the generated demo set, each with its protocol."""

from cbirbook.datasets.dataset import Dataset
from cbirbook.datasets.loading import available, copies, is_name, load, split_level
from cbirbook.datasets.table import BENCHMARKS

__all__ = ["BENCHMARKS", "Dataset", "available", "copies", "is_name", "load", "split_level"]
