"""A natural-language-inference model, loaded once and shared by the judges that name it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from factlab.hardware import device, fast_dtype
from factlab.progress import progress

_BATCH_TOKENS = {"cpu": 2048, "cuda": 32768}


class EntailmentModel:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForSequenceClassification.from_pretrained(name, dtype=fast_dtype(), use_safetensors=True)
        self.model = model.to(device()).eval()
        self.window = min(self.tokenizer.model_max_length, model.config.max_position_embeddings)
        labels = {label.lower(): index for index, label in model.config.id2label.items()}
        self._columns = [labels[label] for label in ("entailment", "neutral", "contradiction")]

    def lengths(self, texts: Sequence[str]) -> list[int]:
        return [len(ids) for ids in self.tokenizer(list(texts), add_special_tokens=False).input_ids] if texts else []

    @torch.inference_mode()
    def __call__(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Per (premise, hypothesis), the probabilities of entailment, neutral and contradiction."""
        probabilities = np.empty((len(pairs), 3))
        if not pairs:
            return probabilities
        encoded = self.tokenizer(*map(list, zip(*pairs, strict=True)))
        order = sorted(range(len(pairs)), key=lambda index: -len(encoded.input_ids[index]))
        with progress("entailment", total=len(order)) as bar:
            while order:
                size = max(_BATCH_TOKENS[device()] // len(encoded.input_ids[order[0]]), 1)
                rows, order = order[:size], order[size:]
                batch = self.tokenizer.pad(
                    {k: [v[row] for row in rows] for k, v in encoded.items()}, return_tensors="pt"
                )
                logits = self.model(**batch.to(device())).logits.float()
                probabilities[rows] = logits.softmax(-1)[:, self._columns].cpu().numpy()
                bar.update(len(rows))
        return probabilities


load_entailment_model = cache(EntailmentModel)
