"""Pipelines from a data set to a score, and the records of their runs."""

from cbirbook.experiments.evaluation import Result, evaluate
from cbirbook.experiments.methods import METHODS

__all__ = ["METHODS", "Result", "evaluate"]
