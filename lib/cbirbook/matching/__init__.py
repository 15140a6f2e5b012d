"""Match descriptors one to one, through their words and short binary codes, on an inverted file."""

from cbirbook.matching.asmk import ASMK
from cbirbook.matching.hamming import HammingEmbedding
from cbirbook.matching.inverted import Entries, InvertedFile
from cbirbook.matching.words import WordFinder

__all__ = ["ASMK", "Entries", "HammingEmbedding", "InvertedFile", "WordFinder"]
