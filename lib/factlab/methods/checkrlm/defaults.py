"""The checker that comes with the kit, and the checker, prompts and limits that suit a model by default."""

from typing import Any

from pydantic import TypeAdapter

from factlab.config.loading import load_profile
from factlab.core.paths import bundled
from factlab.engines.base import Engine
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.methods.checkrlm.settings import SHIPPED, CheckRLMPrompts, CheckRLMSettings

BASE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = 2e9  # with fewer weights, a model that is asked to correct a text copies it, or comments on it


def model_of(given: Any) -> Model:
    """Read a Hub id, a folder, a server's settings, or the name of the shipped checker."""
    if given == SHIPPED:
        return Checkpoint(path=BASE_MODEL, adapters=(str(bundled() / "data/models/checker"),))
    return TypeAdapter(Model).validate_python(given)


def is_small(given: Any) -> bool:
    """Tell whether a model is too small to follow instructions. An engine or a server is taken to be large."""
    if isinstance(given, Engine) or not isinstance(model := model_of(given), Checkpoint):
        return False
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.from_pretrained(model.path, trust_remote_code=False)
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(config, trust_remote_code=False).num_parameters() < SMALL


def default_prompts(reasoner: Any, checker: Any) -> CheckRLMPrompts:
    """Give a small reasoner examples and a large one instructions, and the shipped checker what it was trained on."""
    examples, instructions = (load_profile(name).prompts for name in ("small", "paper"))
    checking = examples if checker == SHIPPED else instructions
    prompts = examples if is_small(reasoner) else instructions
    return prompts.model_copy(update={"recognise": checking.recognise, "correct": checking.correct})


def default_settings(checker: Any) -> CheckRLMSettings:
    """Show the shipped checker no more evidence than it was trained on."""
    return CheckRLMSettings(evidence_words=200, cautious=True) if checker == SHIPPED else CheckRLMSettings()
