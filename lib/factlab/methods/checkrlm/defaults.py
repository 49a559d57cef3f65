"""The checker, prompts and limits that suit a model, where `CheckRLM` is given none."""

from typing import Any

from pydantic import TypeAdapter

from factlab.config.loading import load_profile
from factlab.engines.base import Engine
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.engines.sizing import parameter_count
from factlab.methods.checkrlm.settings import CheckRLMPrompts, CheckRLMSettings
from factlab.methods.checkrlm.shipped import SHIPPED, ModelOrShipped

SMALL = 2e9  # with fewer weights, a model that is asked to correct a text copies it, or comments on it


def model_of(given: Any) -> Engine | Model:
    """Read a Hub id, a folder, a server's settings, or "shipped". An engine stays as it is."""
    return given if isinstance(given, Engine) else TypeAdapter(ModelOrShipped).validate_python(given)


def is_small(model: Engine | Model) -> bool:
    """Tell whether a model is too small to follow instructions. An engine or a server is taken to be large."""
    return isinstance(model, Checkpoint) and parameter_count(model.config()) < SMALL


def default_prompts(reasoner: Engine | Model, checker: Engine | Model) -> CheckRLMPrompts:
    """Give a small reasoner examples and a large one instructions, and the shipped checker what it was trained on."""
    examples, instructions = (load_profile(name).prompts for name in ("small", "paper"))
    checking = examples if checker == SHIPPED else instructions
    prompts = examples if is_small(reasoner) else instructions
    return prompts.model_copy(update={"recognise": checking.recognise, "correct": checking.correct})


def default_settings(checker: Engine | Model) -> CheckRLMSettings:
    """Show the shipped checker no more evidence than it was trained on."""
    return CheckRLMSettings(evidence_words=200, cautious=True) if checker == SHIPPED else CheckRLMSettings()
