"""A model's sizes, from its configuration alone. No weight is read."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from factlab.training.settings import PretrainSettings

KNOWN: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("known.yaml").read_bytes())
_WORLD_VOCABULARY = 1000  # or so


class Shape(NamedTuple):
    parameters: int
    linear: int  # the parameters in its layers' matrices
    edges: int  # the widths of those matrices' inputs and outputs, summed. A LoRA has this many weights for each rank
    layers: int
    width: int
    vocabulary: int
    cached: int  # the numbers that attention keeps for each token
    stored_bytes: int  # of each parameter, in its files
    config: Any = None


def configuration(name: str) -> Any:
    """Read the configuration of a model in a folder or on the Hub."""
    from huggingface_hub.errors import GatedRepoError
    from transformers import AutoConfig

    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False).get_text_config()
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        if isinstance(error.__cause__, GatedRepoError):
            cause = f"it is gated; accept its terms at https://huggingface.co/{name}, and set HF_TOKEN"
        raise ValueError(f"the model {name} cannot be loaded: {cause}") from None


def shape_of(name: str) -> Shape:
    """Return the shape of a model in a folder or on the Hub. That of a built-in profile's model needs no network."""
    is_known = name in KNOWN["models"] and not Path(name).is_dir()
    return _known_shape(name) if is_known else measure(configuration(name))


@cache
def _known_shape(name: str) -> Shape:
    from transformers import AutoConfig

    return measure(AutoConfig.for_model(**KNOWN["models"][name]))


def measure(config: Any) -> Shape:
    """Build the model without storage, and count."""
    import torch
    from transformers import AutoModel
    from transformers.pytorch_utils import Conv1D

    from factlab.engines.sizing import token_bytes

    with torch.device("meta"):
        model = AutoModel.from_config(config, trust_remote_code=False)
    model = model.get_encoder() if config.is_encoder_decoder else model
    matrices = [module.weight for module in model.modules() if isinstance(module, torch.nn.Linear | Conv1D)]
    vocabulary, width = model.get_input_embeddings().weight.shape
    head = 0 if getattr(config, "tie_word_embeddings", True) else vocabulary * width
    return Shape(
        parameters=model.num_parameters() + head,
        linear=sum(matrix.numel() for matrix in matrices),
        edges=sum(sum(matrix.shape) for matrix in matrices),
        layers=config.num_hidden_layers,
        width=width,
        vocabulary=vocabulary,
        cached=token_bytes(config, value_bytes=1),
        stored_bytes=(config.dtype or torch.float32).itemsize,
        config=config,
    )


def world_shape(settings: PretrainSettings) -> Shape:
    width, layers = settings.width, settings.layers
    linear = 13 * width**2 * layers  # four square matrices, and three that are three times as wide
    parameters = linear + _WORLD_VOCABULARY * width
    return Shape(parameters, linear, 20 * width * layers, layers, width, _WORLD_VOCABULARY, 2 * width * layers, 4)
