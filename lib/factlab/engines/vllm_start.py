"""Starting vLLM for a checkpoint, in child processes that give all their memory back when they end."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory
from threading import Thread
from types import ModuleType
from typing import Any

from factlab.engines.base import Engine
from factlab.engines.chat import end_tokens_among
from factlab.engines.internals import fail_vllm_step, vllm_process
from factlab.engines.models import Checkpoint
from factlab.engines.stacking import write_for_vllm
from factlab.engines.stored import IN_FLIGHT

_RANKS = 8, 16, 32, 64, 128, 256, 320, 512  # that vLLM has kernels for
_VARIABLES = {
    "VLLM_HOST_IP": "127.0.0.1",  # all its processes are on this machine
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",  # a fork would inherit CUDA's state and OpenMP's threads
}


@contextmanager
def vllm_for(checkpoint: Checkpoint, **arguments: Any) -> Iterator[Engine]:
    """Run vLLM for a while. `arguments` are those of its `EngineArgs` that depend on the hardware."""
    with ExitStack() as undo:
        with _set_for_children():
            from vllm import EngineArgs, LLMEngine
            from vllm.lora.request import LoRARequest
            from vllm.usage.usage_lib import UsageContext

            from factlab.engines.vllm import VllmEngine

            adapter = None
            if checkpoint.adapters:
                folder = undo.enter_context(TemporaryDirectory(prefix="factlab-adapter-"))
                rank = write_for_vllm(checkpoint.config(), checkpoint.adapters, Path(folder))
                arguments |= {"enable_lora": True, "max_lora_rank": _room_for(rank)}
                adapter = LoRARequest("adapter", 1, folder)
            options = EngineArgs(**_arguments(checkpoint), **arguments)
            core = LLMEngine.from_engine_args(options, UsageContext.LLM_CLASS, enable_multiprocessing=True)
        undo.callback(core.engine_core.shutdown)
        guard = undo.enter_context(_ended_with_us(vllm_process(core).pid))
        if adapter:
            _add_adapter(core, adapter)
        tokenizer = checkpoint.tokenizer()
        ends = end_tokens_among(core.model_config.try_get_generation_config().get("eos_token_id"), tokenizer)
        engine = VllmEngine(core, tokenizer, ends, adapter, is_apart=True)
        Thread(target=_report_death, args=(engine, core, guard), daemon=True).start()
        yield engine


def _arguments(checkpoint: Checkpoint) -> dict[str, Any]:
    return {
        "model": checkpoint.path,
        "dtype": str(checkpoint.torch_dtype()).removeprefix("torch."),
        "load_format": "safetensors",
        "trust_remote_code": False,
        "language_model_only": True,
        "max_model_len": -1,  # the model's window, or as much of it as the cache holds
        "max_num_seqs": IN_FLIGHT,
        "max_logprobs": -1,
        "logprobs_mode": "processed_logprobs",  # at the sampling temperature, and among the allowed tokens
        "structured_outputs_config": {"backend": "guidance"},  # as in our own engine
        "disable_log_stats": True,
        "use_tqdm_on_load": False,
    }


def _room_for(rank: int) -> int:
    if rank > _RANKS[-1]:
        raise ValueError(f"the adapters' ranks add up to {rank}, and vLLM takes at most {_RANKS[-1]}")
    return next(room for room in _RANKS if room >= rank)


def _add_adapter(core: Any, adapter: Any) -> None:
    """Load the adapter now. If it failed to load with the first request, vLLM would die without saying why."""
    try:
        core.add_lora(adapter)
    except Exception as error:  # which is all that vLLM's client raises
        raise ValueError(f"vLLM cannot apply the adapter: {error}") from None


def _report_death(engine: Engine, core: Any, guard: Popen[bytes]) -> None:
    wait([vllm_process(core).sentinel])
    guard.kill()  # as the number may go to another process
    engine.has_died = True
    fail_vllm_step(core, RuntimeError("vLLM's process has ended, perhaps for lack of memory"))


@contextmanager
def _ended_with_us(pid: int) -> Iterator[Popen[bytes]]:
    """End a process if ours is killed, which closes a guard's input. vLLM would stay, and keep the GPU's memory."""
    with Popen(["sh", "-c", f"read line; kill {pid}"], stdin=PIPE, start_new_session=True) as guard:
        try:
            yield guard
        finally:
            guard.kill()


@contextmanager
def _set_for_children() -> Iterator[None]:
    """Set vLLM's variables where the user has not, and hide the main script, which a child would run again."""
    added = {name: value for name, value in _VARIABLES.items() if name not in os.environ}
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    os.environ.update(added)
    try:
        yield
    finally:
        sys.modules["__main__"] = script
        for name in added:
            os.environ.pop(name, None)
