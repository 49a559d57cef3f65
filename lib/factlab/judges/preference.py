"""A general preference score from a reward model."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

_BATCH = 8


class PreferenceModel:
    """Any Hub or local sequence classifier with one output. The score is the sigmoid of that output."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def _classify(self) -> Any:
        from transformers import pipeline

        from factlab.core.hardware import device

        options = {"device": device(), "trust_remote_code": False, "model_kwargs": {"use_safetensors": True}}
        classify = pipeline("text-classification", self.name, **options)
        if classify.model.config.num_labels != 1:
            raise ValueError(f"{self.name} has {classify.model.config.num_labels} outputs; a reward model has one")
        return classify

    def __call__(self, questions: Sequence[str], answers: Sequence[str]) -> list[float]:
        tokenizer = self._classify.tokenizer
        pairs = list(zip(questions, answers, strict=True))
        distinct = sorted(set(pairs), key=lambda pair: (len(pair[1]), pair))
        if tokenizer.chat_template:
            chats = [[{"role": "user", "content": q}, {"role": "assistant", "content": a}] for q, a in distinct]
            inputs = tokenizer.apply_chat_template(chats, tokenize=False)
        else:
            inputs = [{"text": question, "text_pair": answer} for question, answer in distinct]
        special = not tokenizer.chat_template
        results = self._classify(inputs, batch_size=_BATCH, function_to_apply="sigmoid", add_special_tokens=special)
        scores = dict(zip(distinct, results, strict=True))
        return [scores[pair]["score"] for pair in pairs]
