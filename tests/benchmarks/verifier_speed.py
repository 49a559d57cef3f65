"""The local verifier against bart-large-mnli, one pair at a time in fp32, on the same Factcheck-Bench pairs."""

import time

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from factlab.core.hardware import device
from factlab.judges.base import Verdict
from factlab.judges.labels import read_labels
from factlab.judges.nli import NliVerifier, NliVerifierSettings

BASELINE = "facebook/bart-large-mnli"


def measure(run, repeats, pairs=100):
    """Each side first runs on other pairs, which loads its models. The pairs are not on the Hub."""
    if not run.data:
        return []
    checks = list(read_labels(run.data, "factcheck_bench", "report").drop_duplicates("group")["item"])
    timed, warm_up = checks[:pairs], checks[-12:]
    baseline = "bart-large-mnli, one pair at a time in fp32"
    return [("", baseline, _time_ours(warm_up, timed), _time_baseline(warm_up[:2], timed))]


def _time_ours(warm_up, checks):
    verifier = NliVerifier(NliVerifierSettings())
    verifier(warm_up)
    start = time.perf_counter()
    verdicts = verifier(checks)
    seconds = time.perf_counter() - start
    assert all(isinstance(verdict, Verdict) for verdict in verdicts)
    return seconds


@torch.inference_mode()
def _time_baseline(warm_up, checks):
    tokenizer = AutoTokenizer.from_pretrained(BASELINE)
    model = AutoModelForSequenceClassification.from_pretrained(BASELINE, dtype=torch.float32, use_safetensors=True)
    model.to(device())

    def run(batch):
        start = time.perf_counter()
        for claim, [passage] in batch:
            model(**tokenizer(passage, claim, return_tensors="pt").to(device())).logits.softmax(-1).tolist()
        return time.perf_counter() - start

    run(warm_up)
    return run(checks)
