"""All that can be checked before the first costly step: keys, data, memory, models, lengths and the trainers."""

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from factlab.config.method import LongestRequest
from factlab.core.settings import find_all
from factlab.data.benchmarks import Source
from factlab.data.rows import read_rows
from factlab.engines.base import EngineError, Request, Sampling
from factlab.engines.chat import encode
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server
from factlab.judges.facts import TrainedExtractorSettings
from factlab.judges.nli import NliVerifierSettings
from factlab.planning.hardware import Hardware
from factlab.planning.shapes import configuration
from factlab.planning.stages import Stage, data_names, model_names
from factlab.run import Run
from factlab.training.checks import check_launch, check_trainer
from factlab.training.settings import PREFIX_VARIABLE, TrainSettings

_log = logging.getLogger(__name__)


def check(run: Run, sections: Collection[str], stages: Sequence[Stage] = ()) -> None:
    """Raise an error that names the first fault in the way of these methods. The built-in world needs few checks."""
    profile = run.profile
    processes = check_launch(profile.launch)
    parts = [profile.model, profile.judges, *(getattr(profile, section) for section in sections)]
    for settings in find_all(TrainSettings, parts):
        check_trainer(settings, processes)
    if lacks := [*_missing_keys(parts), *_unreadable_data(run, stages), *_unreadable_models(run, stages)]:
        raise ValueError("\n".join(lacks))
    trains_elsewhere = bool(os.environ.get(PREFIX_VARIABLE))  # on machines whose memory is unknown
    if profile.launch.check_memory and not trains_elsewhere and model_names(run, stages):
        _check_memory(run, stages)
    if not run.world and next(run.tasks.corpus(), None) is None:
        raise ValueError("the corpus has no passage with any text")
    requests = [request for section in sections for request in profile.registered[section].longest_requests(run)]
    for server in dict.fromkeys(find_all(Server, parts)):
        _check_server(server)
    for judge in find_all(NliVerifierSettings, parts):
        for name in filter(None, (judge.model, judge.second_model)):
            configuration(name)
    for extractor in find_all(TrainedExtractorSettings, parts):
        configuration(extractor.entailment_model)
        _check_model(extractor.checkpoint, [])
    for model in dict.fromkeys(find_all(Checkpoint, parts)):
        _check_model(model, [request for request in requests if (request.model or profile.model) == model])


def _missing_keys(parts: list[object]) -> Iterator[str]:
    for name in dict.fromkeys(server.key_variable for server in find_all(Server, parts)):
        if name and not os.environ.get(name, "").strip():
            yield f"the environment variable {name} should hold the API key, but is empty"


def _unreadable_data(run: Run, stages: Sequence[Stage]) -> Iterator[str]:
    """Find each source's files, and read the first row of one on the Hub, which fails if it is gated."""
    for name in data_names(run, stages):
        try:
            for place in Source(name, run.data).places():
                if isinstance(place, str):
                    next(read_rows(place, {}), None)
        except (OSError, ValueError) as error:
            yield f"the data {name} cannot be read: {error}"


def _unreadable_models(run: Run, stages: Sequence[Stage]) -> Iterator[str]:
    for name in model_names(run, stages):
        try:
            configuration(name)
        except ValueError as error:
            yield str(error)


def _check_memory(run: Run, stages: Sequence[Stage]) -> None:
    from factlab.planning.plan import Plan

    plan = Plan(run, stages, Hardware.here())
    if refusals := plan.refusals():
        override = "--plan shows every stage. To start anyway, add --set launch.check_memory=false."
        raise ValueError("\n".join([f"this run does not fit {plan.hardware}.", *refusals, override]))
    for doubt in plan.doubts():
        _log.warning("With long replies this run may not fit %s. %s", plan.hardware, doubt)


def _check_model(model: Checkpoint, requests: list[LongestRequest]) -> None:
    window, tokenizer = configuration(model.path).max_position_embeddings, model.tokenizer()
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
