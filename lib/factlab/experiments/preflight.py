"""All that can be checked before the first costly step: files, models, servers, lengths and the trainers' settings."""

import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from factlab.core.settings import Prompt
from factlab.data.tasks import Sets
from factlab.engines.base import EngineError, Request, Sampling
from factlab.engines.chat import encode
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model, Server
from factlab.experiments.run import Run
from factlab.judges.nli import NliVerifierSettings
from factlab.training.settings import DpoSettings, GrpoSettings, TrainSettings

PAPERS = ("checkrlm", "klcf", "knowrl", "recrit")
_TOKENS_PER_WORD = 1.5  # of passages


def check(run: Run, papers: Collection[str] = PAPERS) -> None:
    """Raises an error that names the first fault. The built-in world and its model need little checking."""
    profile = run.profile
    if profile.launch.accelerate and not Path(profile.launch.accelerate).is_file():
        raise FileNotFoundError(f"launch.accelerate: there is no file {profile.launch.accelerate}")
    parts = [profile.model, profile.judges, *(getattr(profile, paper) for paper in papers)]
    for settings in _within(parts, TrainSettings):
        check_trainer(settings, profile.launch.processes)
    if profile.benchmarks and next(run.tasks.corpus(), None) is None:
        raise ValueError("the corpus has no passage with any text")
    needs = [need for paper in papers for need in _needs(run.of(paper), paper)] if profile.model else []
    for server in dict.fromkeys(_within(parts, Server)):
        _check_server(server)
    for judge in _within(parts, NliVerifierSettings):
        for name in filter(None, (judge.model, judge.second_model)):
            _configuration(name)
    for model in dict.fromkeys(_within(parts, Checkpoint)):
        _check_model(model, [need[1:] for need in needs if need[0] == model])


def _within(value: Any, kind: type) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, BaseModel | list):
        for item in value if isinstance(value, list) else dict(value).values():
            yield from _within(item, kind)


def check_trainer(settings: TrainSettings, processes: int = 1) -> None:
    settings.rows_per_pass(processes)
    if settings.trl or settings.report_to != "none" or getattr(settings, "vllm", None):
        from transformers.integrations import get_reporting_integration_callbacks
        from trl.import_utils import is_vllm_available

        with tempfile.TemporaryDirectory() as folder:
            config = trainer_config(settings, Path(folder))
            for logger in get_reporting_integration_callbacks(config.report_to):
                logger()  # which fails if its package is missing
        if getattr(settings, "vllm", None) and not is_vllm_available():
            raise ValueError("rollouts on vLLM need it installed here too: pip install 'factlab[vllm]'")


def trainer_config(settings: Any, folder: Path) -> Any:
    from factlab.training import dpo, grpo, sft

    makers: dict[type, Any] = {GrpoSettings: grpo.grpo_config, DpoSettings: dpo.dpo_config}
    try:
        return makers.get(type(settings), sft.sft_config)(settings, 0, folder)
    except TypeError as error:
        raise ValueError(f"trl: {error}") from None


def _needs(run: Run, paper: str) -> list[tuple[Model, Prompt, dict[str, str], int]]:
    """Each model with a prompt, the longest thing to fill it, and the tokens that may follow. It reads every set."""
    profile, tasks, prompts, model = run.profile, run.tasks, run.profile.prompts, run.base_model

    def longest(*sets: Sets) -> dict[str, str]:
        return {"question": max((q.text for some in sets for questions in some.values() for q in questions), key=len)}

    if paper == "checkrlm":
        loop, asked = profile.checkrlm.loop, longest(tasks.multi_hop())
        written, rag = loop.reasoning.max_tokens + loop.answer_tokens, loop.k * profile.search.max_words
        evidence = round(_TOKENS_PER_WORD * min(loop.evidence_words, 2 * rag))
        return [
            (profile.checkrlm.reasoner or model, prompts.rag, asked | {"passages": ""}, written + evidence // 2),
            (profile.checkrlm.checker or model, prompts.correct, {"passages": "", "text": ""}, evidence),
        ]
    if paper == "recrit":
        turns = len(profile.recrit.reward.turn_weights) * profile.recrit.training.max_tokens
        return [(model, prompts.choose, longest(tasks.closed("train"), tasks.closed("test")), turns)]
    prompt, read = (prompts.answer, tasks.one_hop) if paper == "knowrl" else (prompts.long_answer, tasks.long_form)
    return [(model, prompt, longest(read("train"), read("test")), getattr(profile, paper).training.max_tokens)]


def _configuration(name: str) -> Any:
    from transformers import AutoConfig

    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False).get_text_config()
    except (OSError, ValueError) as error:
        raise ValueError(f"the model {name} cannot be loaded: {str(error).splitlines()[0]}") from None


def _check_model(model: Checkpoint, needs: list[tuple[Prompt, dict[str, str], int]]) -> None:
    window, tokenizer = _configuration(model.path).max_position_embeddings, model.tokenizer()
    if Path(model.path).is_dir() and not any(Path(model.path).glob("*.safetensors")):
        raise ValueError(f"{model.path} has no safetensors weights; other kinds are pickles, and are never loaded")
    if not tokenizer.chat_template:
        raise ValueError(f"{model.path} has no chat template; use its instruction-tuned form, or save it with one")
    for prompt, fields, more in needs:
        if (length := len(encode(tokenizer, Request(prompt.messages(**fields), Sampling())))) + more > window:
            raise ValueError(
                f"{model.name} reads {window} tokens, but a prompt takes {length} and {more} more may follow; "
                f"lower max_tokens or evidence_words, or shorten {fields.get('question', 'the prompt')[:50]!r}"
            )


def _check_server(server: Server) -> None:
    try:
        server.engine().generate_all([Request([{"role": "user", "content": "Hello"}], Sampling(max_tokens=16))])
    except EngineError as error:
        raise ValueError(f"the server for {server.model} does not answer: {error}") from None
