"""The papers' methods, each in a folder of its own with its baselines, settings, claims and figures."""

from factlab.methods import checkrlm, klcf, knowrl, recrit
from factlab.methods.checkrlm import CheckRLM
from factlab.methods.klcf import KLCFReward
from factlab.methods.knowrl import KnowRLReward
from factlab.methods.recrit import ReCritReward
from factlab.methods.reward import Reward

__all__ = ["CheckRLM", "KLCFReward", "KnowRLReward", "ReCritReward", "Reward", "checkrlm", "klcf", "knowrl", "recrit"]
