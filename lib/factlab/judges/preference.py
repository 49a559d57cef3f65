"""A general preference score from a reward model."""

from collections.abc import Sequence
from typing import Any

from factlab.engines.base import encodable
from factlab.engines.models import expand_home
from factlab.judges.weights import LoadedModels, local_weights

_BATCH = 8


class PreferenceModel:
    """Any Hub or local sequence classifier with one output. The score is the sigmoid of that output."""

    def __init__(self, name: str) -> None:
        self.name = expand_home(name)
        self._classifiers = LoadedModels(_classifier, local_weights)

    @property
    def identity(self) -> str:
        return " ".join([self.name, *local_weights(self.name)])

    def __call__(self, questions: Sequence[str], answers: Sequence[str]) -> list[float]:
        classify = self._classifiers(self.name)
        tokenizer = classify.tokenizer
        pairs = encodable(list(zip(questions, answers, strict=True)))
        distinct = sorted(set(pairs), key=lambda pair: (len(pair[1]), pair))
        if tokenizer.chat_template:
            chats = [[{"role": "user", "content": q}, {"role": "assistant", "content": a}] for q, a in distinct]
            inputs = tokenizer.apply_chat_template(chats, tokenize=False)
        else:
            inputs = [{"text": question, "text_pair": answer} for question, answer in distinct]
        special = not tokenizer.chat_template
        results = classify(inputs, batch_size=_BATCH, function_to_apply="sigmoid", add_special_tokens=special)
        scores = dict(zip(distinct, results, strict=True))
        return [scores[pair]["score"] for pair in pairs]


def _classifier(name: str) -> Any:
    from transformers import pipeline

    from factlab.core.hardware import device, loading_real_weights
    from factlab.engines.pool import free_engines

    free_engines()  # a reward model is as large as a policy
    options = {"device": device(), "trust_remote_code": False, "model_kwargs": {"use_safetensors": True}}
    with loading_real_weights():
        classify = pipeline("text-classification", name, **options)
    if classify.model.config.num_labels != 1:
        raise ValueError(f"{name} has {classify.model.config.num_labels} outputs; a reward model has one")
    return classify
