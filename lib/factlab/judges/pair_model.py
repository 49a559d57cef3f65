"""A model that reads two texts together, loaded once and shared by the judges that name it."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import log_softmax
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils.logging import disable_progress_bar

from factlab.core.hardware import device, device_kind, fast_dtype, loading_real_weights
from factlab.engines.int8 import has_int8, quantise
from factlab.judges.deberta import streamline
from factlab.judges.weights import LoadedModels, local_weights

_BATCH_TOKENS = {"cpu": 768, "mps": 4096, "cuda": 16384}
_NLI_LABELS = ("entailment", "neutral", "contradiction")
_TRIAL = (
    "Marie Curie was born in Warsaw in 1867. She moved to Paris, where she studied physics, and won the Nobel Prize "
    "twice (1903 and 1911). Why does water boil sooner on high mountains? The air's pressure is lower there.",
    "Curie studied in France.",
)


class PairModel:
    def __init__(self, name: str, dtype: torch.dtype | None = None, plain: bool = False) -> None:
        """`plain` leaves the model as transformers runs it. Otherwise an x86 CPU multiplies in 8-bit integers."""
        disable_progress_bar()
        self.name = name
        self.tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True)
        dtype = dtype or fast_dtype()
        with loading_real_weights():
            model = AutoModelForSequenceClassification.from_pretrained(name, dtype=dtype, use_safetensors=True)
        self.model = model.to(device()).eval()
        self.window = min(self.tokenizer.model_max_length, model.config.max_position_embeddings)
        self.room = self.window - self.tokenizer.num_special_tokens_to_add(pair=True)  # for the two texts
        self._lock = threading.Lock()  # a tokenizer keeps state between calls
        if not plain:
            streamline(self.model)
        if not plain and device() == "cpu" and has_int8():
            quantise(self.model, lambda: torch.from_numpy(self.logits([_TRIAL])))

    def lengths(self, texts: Sequence[str]) -> list[int]:
        with self._lock:
            return [len(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids) for text in texts]

    @torch.inference_mode()
    def logits(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Read pairs in batches of like length. Each is cut at the window, so a caller may check `room` first."""
        logits = np.empty((len(pairs), self.model.config.num_labels))
        with self._lock:
            encoded = [self.tokenizer(*pair, truncation=True, max_length=self.window) for pair in pairs]
        order = sorted(range(len(pairs)), key=lambda row: len(encoded[row].input_ids))
        while order:
            size = min(max(_BATCH_TOKENS[device_kind()] // len(encoded[order[-1]].input_ids), 1), len(order))
            rows = [order.pop() for _ in range(size)]
            batch = self.tokenizer.pad([encoded[row] for row in rows], return_tensors="pt", verbose=False)
            logits[rows] = self.model(**batch.to(device())).logits.float().cpu().numpy()
        return logits

    def inference(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Give each (premise, hypothesis) the log-probabilities of entailment, neutral and contradiction."""
        columns = {label.lower(): column for column, label in self.model.config.id2label.items()}
        if set(columns) != set(_NLI_LABELS):
            raise ValueError(f"{self.name} has the labels {sorted(columns)}; an NLI model has {list(_NLI_LABELS)}")
        logits = self.logits(pairs)[:, [columns[label] for label in _NLI_LABELS]]
        return log_softmax(logits, axis=1) if len(logits) else logits


load_pair_model = LoadedModels(PairModel, local_weights)
