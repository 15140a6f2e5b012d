"""The one table of benchmarks, in the order in which the book shows them."""

from cbirbook.datasets import grocery, holidays, sival, ucid, ukbench
from cbirbook.datasets.benchmark import Benchmark

BENCHMARKS: dict[str, Benchmark] = {
    "holidays": holidays.HOLIDAYS,
    "ukbench": ukbench.UKBENCH,
    "ucid": ucid.UCID,
    "sival": sival.SIVAL,
    "sival-scenes": sival.SIVAL_SCENES,
    "grocery": grocery.GROCERY,
}
