"""The local verifier on Factcheck-Bench's pairs, which are not on the Hub, so these need a data folder."""

import torch
from pair_models import loaded_as
from timing import side_by_side
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from factlab.core.hardware import device
from factlab.judges.labels import read_labels
from factlab.judges.nli import NliVerifier, NliVerifierSettings

BART, BATCH = "facebook/bart-large-mnli", 20
VERIFIER = NliVerifier(NliVerifierSettings())


def against_bart(run, repeats):
    tokenizer = AutoTokenizer.from_pretrained(BART)
    model = AutoModelForSequenceClassification.from_pretrained(BART, dtype=torch.float32, use_safetensors=True)
    model.to(device())

    @torch.inference_mode()
    def one_at_a_time(checks):
        for claim, [passage] in checks:
            model(**tokenizer(passage, claim, return_tensors="pt").to(device())).logits.softmax(-1).tolist()

    return _timed(run, repeats, "bart-large-mnli, one pair at a time in fp32", VERIFIER, one_at_a_time)


def without_bf16(run, repeats):
    """What a CPU without bf16 runs, against the same verifier in plain fp32."""
    labels = {False: [], True: []}

    def verifying(plain):
        return loaded_as(dtype=torch.float32, plain=plain)(lambda checks: labels[plain].extend(VERIFIER(checks)))

    rows = _timed(run, repeats, "the same verifier in fp32", verifying(False), verifying(True))
    same = sum(ours.label == plain.label for ours, plain in zip(*labels.values(), strict=True))
    print(f"verifier_no_bf16: {same} of {len(labels[True])} labels are the same")
    return rows


def _timed(run, repeats, name, ours, baseline):
    """A first batch, which loads the models, is not timed."""
    if not run.data:
        return []
    checks = list(read_labels(run.data, "factcheck_bench", "report").drop_duplicates("group")["item"])
    warm_up, *batches = (checks[at : at + BATCH] for at in range(0, BATCH * (repeats + 1), BATCH))
    side_by_side(ours, baseline, [warm_up])
    return [("", name, *side_by_side(ours, baseline, batches))]
