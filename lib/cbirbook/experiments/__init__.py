"""Score methods on data sets, compare them, record the runs, and run the notebooks that show them."""

from cbirbook.experiments.contenders import Contender
from cbirbook.experiments.contest import compare
from cbirbook.experiments.evaluation import evaluate
from cbirbook.experiments.methods import METHODS
from cbirbook.experiments.plugins import load_plugin, register
from cbirbook.experiments.result import Result
from cbirbook.experiments.standings import Standings

__all__ = [
    "METHODS",
    "Contender",
    "Result",
    "Standings",
    "compare",
    "evaluate",
    "load_plugin",
    "register",
]
