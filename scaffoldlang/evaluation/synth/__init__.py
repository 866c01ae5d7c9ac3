"""Seeded pictures of coloured shapes, with questions and exact ground truth."""

from scaffoldlang.evaluation.synth.dataset import Synthetic, synth
from scaffoldlang.evaluation.synth.kinds import KINDS

__all__ = ["KINDS", "Synthetic", "synth"]
