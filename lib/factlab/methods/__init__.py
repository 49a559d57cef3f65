"""The papers' methods and their baselines."""

from factlab.methods.checkrlm import CheckRLM
from factlab.methods.klcf import KLCFReward
from factlab.methods.knowrl import KnowRLReward
from factlab.methods.recrit import ReCritReward

__all__ = ["CheckRLM", "KLCFReward", "KnowRLReward", "ReCritReward"]
