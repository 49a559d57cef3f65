"""All that can be checked before the first costly step: files, models, servers, lengths and the trainers' settings."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from factlab.config.method import LongestRequest
from factlab.core.settings import find_all
from factlab.engines.base import EngineError, Request, Sampling
from factlab.engines.chat import encode
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server
from factlab.judges.facts import TrainedExtractorSettings
from factlab.judges.nli import NliVerifierSettings
from factlab.run import Run
from factlab.training.checks import check_trainer
from factlab.training.settings import TrainSettings


def check(run: Run, sections: Collection[str]) -> None:
    """Raise an error that names the first fault in the way of these methods. The built-in world needs few checks."""
    profile = run.profile
    if profile.launch.accelerate and not Path(profile.launch.accelerate).is_file():
        raise FileNotFoundError(f"launch.accelerate: there is no file {profile.launch.accelerate}")
    parts = [profile.model, profile.judges, *(getattr(profile, section) for section in sections)]
    for settings in find_all(TrainSettings, parts):
        check_trainer(settings, profile.launch.processes)
    if not run.world and next(run.tasks.corpus(), None) is None:
        raise ValueError("the corpus has no passage with any text")
    requests = [request for section in sections for request in profile.registered[section].longest_requests(run)]
    for server in dict.fromkeys(find_all(Server, parts)):
        _check_server(server)
    for judge in find_all(NliVerifierSettings, parts):
        for name in filter(None, (judge.model, judge.second_model)):
            _configuration(name)
    for extractor in find_all(TrainedExtractorSettings, parts):
        _configuration(extractor.entailment_model)
        _check_model(extractor.checkpoint, [])
    for model in dict.fromkeys(find_all(Checkpoint, parts)):
        _check_model(model, [request for request in requests if (request.model or profile.model) == model])


def _configuration(name: str) -> Any:
    from transformers import AutoConfig

    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False).get_text_config()
    except (OSError, ValueError) as error:
        raise ValueError(f"the model {name} cannot be loaded: {str(error).splitlines()[0]}") from None


def _check_model(model: Checkpoint, requests: list[LongestRequest]) -> None:
    window, tokenizer = _configuration(model.path).max_position_embeddings, model.tokenizer()
    if Path(model.path).is_dir() and not any(Path(model.path).glob("*.safetensors")):
        raise ValueError(f"{model.path} has no safetensors weights; other kinds are pickles, and are never loaded")
    if not tokenizer.chat_template:
        raise ValueError(f"{model.path} has no chat template; use its instruction-tuned form, or save it with one")
    for _, prompt, more in requests:
        if (length := len(encode(tokenizer, Request(prompt, Sampling())))) + more > window:
            raise ValueError(
                f"{model.name} reads {window} tokens, but a prompt takes {length} and {more} more may follow; "
                f"lower max_tokens or evidence_words, or shorten the prompt that ends {prompt[-1]['content'][-50:]!r}"
            )


def _check_server(server: Server) -> None:
    try:
        server.engine().generate_all([Request([{"role": "user", "content": "Hello"}], Sampling(max_tokens=16))])
    except EngineError as error:
        raise ValueError(f"the server for {server.model} does not answer: {error}") from None
