"""Loading a language model from safetensors, with its adapters. No remote code runs."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from factlab.core.identity import fingerprint
from factlab.core.settings import Settings
from factlab.engines.base import Engine

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


def expand_home(name: str) -> str:
    """Expand a leading `~`, and leave any other name exactly as it is."""
    return os.path.expanduser(name)  # noqa: PTH111


ModelName = Annotated[str, AfterValidator(expand_home)]  # a Hub id or a folder


class Serving(Settings):
    """How a checkpoint generates in this process. It changes no stage's key."""

    engine: Literal["auto", "local", "vllm"] = "auto"  # auto is vLLM where it is installed and there is a GPU
    gpus: PositiveInt | None = None  # that vLLM splits the model over; by default, the fewest that hold it
    cache_gb: PositiveFloat | None = None  # of keys and values on each device; by default, from the free memory
    eager: bool = False  # vLLM then compiles nothing, so it starts sooner and runs slower

    @property
    def cache_bytes(self) -> int | None:
        return None if self.cache_gb is None else int(self.cache_gb * 2**30)


class Checkpoint(Settings):
    """A Hub id or a folder, and the LoRA adapters trained on top of it, oldest first."""

    path: ModelName
    adapters: tuple[ModelName, ...] = ()
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"  # auto is bfloat16 where the hardware has it
    serving: Serving = Field(default=Serving(), exclude_if=lambda serving: serving == Serving())  # as stored keys do

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @property
    def identity(self) -> list[str]:
        return [*map(fingerprint, (self.path, *self.adapters)), self.dtype]

    @property
    def name(self) -> str:
        return Path(self.path).name

    def after(self, folder: Path) -> Checkpoint:
        """Return this model as trained into the weights or the adapter in `folder`."""
        is_adapter = (folder / "adapter_config.json").exists()
        return self.model_copy(
            update={"adapters": (*self.adapters, str(folder))} if is_adapter else {"path": str(folder)}
        )

    def engine(self) -> Engine:
        from factlab.engines.pool import engine_for

        return engine_for(self)

    def config(self) -> Any:
        from transformers import AutoConfig

        return AutoConfig.from_pretrained(self.path, trust_remote_code=False)

    def torch_dtype(self) -> Any:
        import torch

        from factlab.core.hardware import fast_dtype

        return fast_dtype() if self.dtype == "auto" else getattr(torch, self.dtype)

    def tokenizer(self) -> PreTrainedTokenizerBase:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.path, trust_remote_code=False)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        tokenizer.clean_up_tokenization_spaces = False  # or decoding would drop the space before a full stop
        return tokenizer

    def load(self, merge_last: bool = False, onto: str | None = None) -> Any:
        """Load the model. The last adapter stays unmerged by default, as bfloat16 would round away a small update."""
        from transformers import AutoModelForCausalLM
        from transformers.utils.logging import disable_progress_bar

        from factlab.core.hardware import device, loading_real_weights
        from factlab.engines.pool import make_room

        disable_progress_bar()
        make_room(self)
        with loading_real_weights():
            model = AutoModelForCausalLM.from_pretrained(
                self.path, dtype=self.torch_dtype(), use_safetensors=True, trust_remote_code=False
            ).to(onto or device())
        for position, adapter in enumerate(self.adapters, 1):
            from peft import PeftModel

            from factlab.engines.adapters import streamline

            model = PeftModel.from_pretrained(model, adapter, torch_device=onto or device())
            if merge_last or position < len(self.adapters):
                model = model.merge_and_unload()
            else:
                streamline(model)
        return model.eval()
