"""Loading a language model from safetensors, with its adapters. No remote code runs."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, model_validator

from factlab.core.identity import fingerprint
from factlab.core.settings import Settings
from factlab.engines.base import Engine

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


def expand_home(name: str) -> str:
    """Expand a leading `~`, and leave any other name exactly as it is."""
    return os.path.expanduser(name)  # noqa: PTH111


ModelName = Annotated[str, AfterValidator(expand_home)]  # a Hub id or a folder


class Checkpoint(Settings):
    """A Hub id or a folder, and the LoRA adapters trained on top of it, oldest first."""

    path: ModelName
    adapters: tuple[ModelName, ...] = ()
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"  # auto is bfloat16 where the hardware has it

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
        from factlab.engines.local import LocalEngine

        return LocalEngine(self)

    def tokenizer(self) -> PreTrainedTokenizerBase:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.path, trust_remote_code=False)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer

    def load(self, merge_last: bool = False, onto: str | None = None) -> Any:
        """Load the model. The last adapter stays unmerged by default, as bfloat16 would round away a small update."""
        import torch
        from transformers import AutoModelForCausalLM
        from transformers.utils.logging import disable_progress_bar

        from factlab.core.hardware import device, fast_dtype, loading_real_weights

        disable_progress_bar()
        dtype = fast_dtype() if self.dtype == "auto" else getattr(torch, self.dtype)
        with loading_real_weights():
            model = AutoModelForCausalLM.from_pretrained(
                self.path, dtype=dtype, use_safetensors=True, trust_remote_code=False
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
