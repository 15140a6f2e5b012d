"""Score methods on data sets, record the runs, and run the notebooks that show them."""

from cbirbook.experiments.evaluation import Result, evaluate
from cbirbook.experiments.methods import METHODS

__all__ = ["METHODS", "Result", "evaluate"]
