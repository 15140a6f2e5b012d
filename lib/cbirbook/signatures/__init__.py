"""Signatures: each image's local descriptors in, one vector per image out."""

from cbirbook.signatures.base import Signature
from cbirbook.signatures.bovw import BoVW
from cbirbook.signatures.fisher import FisherVector
from cbirbook.signatures.serve import SERVE
from cbirbook.signatures.vlad import VLAD
from cbirbook.vocabulary import learn_vocabulary

__all__ = ["SERVE", "VLAD", "BoVW", "FisherVector", "Signature", "learn_vocabulary"]
