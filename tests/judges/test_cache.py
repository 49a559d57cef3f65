import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, LlamaConfig

from factlab.judges.extractor import LocalExtractor, LocalExtractorSettings
from factlab.judges.llm import LlmGrader, LlmSettings, LlmVerifier
from factlab.judges.local_grader import LocalGrader, LocalGraderSettings
from factlab.judges.nli import Calibration, NliVerifier, NliVerifierSettings
from factlab.judges.panel import Judges
from factlab.judges.preference import PreferenceModel
from factlab.judges.rules import RuleGrader, RuleGraderSettings

FIRST_RELEASE = Path(__file__).parent / "fixtures" / "cache-0.1.0.sqlite"
FIRST_IDENTITIES = [
    '1 {"kind":"local"}',
    '3 {"kind":"nli","model":"MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",'
    '"second_model":"MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli","unsure":[0.22,0.5],"passages":"pooled",'
    '"evidence_ratio":6,"calibration":{"reranker":"cross-encoder/ms-marco-MiniLM-L6-v2","entailed":[0.36,0.69],'
    '"covered":[0.23,-0.03,-1.46,-1.92,0.06]},"threshold":0.33,"refute_threshold":0.8,"refute_overlap":0.4,'
    '"skip":"unknown"}',
    '2 {"kind":"rules"}',
]
CLAIM = "Ala Borden played the harp."


def panel(cache, verifier=None):
    verifier = verifier or NliVerifier(NliVerifierSettings())
    return Judges(LocalExtractor(LocalExtractorSettings()), verifier, RuleGrader(RuleGraderSettings()), cache)


def test_a_cache_of_the_first_release_opens_whole_and_revised_judges_add_to_it(tmp_path):
    path, text = shutil.copy(FIRST_RELEASE, tmp_path), "Ola Brandt was a painter. It rained."
    known = "Ola Brandt was a painter. She was born in Bergen."
    assert len(panel(path).extract([text, known])[0]) == 2

    first = [SimpleNamespace(identity=identity) for identity in FIRST_IDENTITIES]  # they cannot judge anything
    judges = Judges(*first, path)
    assert judges.extract([known]) == [["Ola Brandt was a painter.", "Ola Brandt was born in Bergen."]]
    assert judges.grade(["Where?"] * 2, [("Bergen",), 1901], ["In Bergen.", "1902"]) == ["correct", "incorrect"]
    assert judges.verify(["A claim."], [[]]) == [("unknown", 0, "")]
    assert not set(panel(path).identity) & set(FIRST_IDENTITIES)


def test_an_llm_judge_keeps_the_keys_of_the_first_release():
    assert LlmGrader(LlmSettings(model="some/model")).identity == "e308a3b128bfb7bb"


@pytest.mark.parametrize("content", [b"not a database" * 100, FIRST_RELEASE.read_bytes()[:5000]], ids=["text", "cut"])
def test_a_damaged_cache_is_named_with_the_cure_and_left_alone(tmp_path, content):
    (path := tmp_path / "judges.sqlite").write_bytes(content)
    with pytest.raises(OSError, match=f"{path}.*delete it"):
        panel(path).extract([CLAIM])
    assert path.read_bytes() == content


def test_a_cache_path_may_begin_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    panel(Path("~/judges.sqlite")).extract([CLAIM])
    assert [path.relative_to(tmp_path) for path in tmp_path.rglob("*.sqlite")] == [Path("home/judges.sqlite")]


@pytest.fixture
def save_weights(tiny_model, tmp_path, monkeypatch):
    """Writes a random model, with these labels if it is a classifier, into the folder ~/judge."""
    monkeypatch.setenv("HOME", str(tmp_path))
    tokenizer = tiny_model.tokenizer()
    tokenizer.save_pretrained(tmp_path / "judge")

    def save(seed, labels=()):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
        names = {"id2label": dict(enumerate(labels))} if labels else {}
        config = LlamaConfig(vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **sizes, **names)
        kind = AutoModelForSequenceClassification if labels else AutoModelForCausalLM
        kind.from_config(config).save_pretrained(tmp_path / "judge")

    return save


@pytest.mark.parametrize("labels", [("entailment", "neutral", "contradiction"), ()], ids=["nli", "llm"])
def test_new_weights_in_a_verifier_s_folder_give_new_verdicts(save_weights, tmp_path, labels):
    if labels:
        verifier = NliVerifier(NliVerifierSettings(model="~/judge", second_model=None, calibration=None))
    else:
        verifier = LlmVerifier(LlmSettings(model="~/judge", prompt={"user": "{evidence}{claim}"}))
    judges, supports = panel(tmp_path / "cache", verifier), []
    for seed in (0, 1, 0):
        save_weights(seed, labels)
        supports.append(judges.verify([CLAIM], [[CLAIM]])[0].support)
    assert supports[0] == supports[2] != supports[1]


def test_new_weights_in_a_preference_model_s_folder_give_new_scores(save_weights):
    model, found = PreferenceModel("~/judge"), []
    for seed in (0, 1):
        save_weights(seed, ["score"])
        found.append((model.identity, model(["Who?"], [CLAIM])))
    assert found[0][0] != found[1][0] and found[0][1] != found[1][1]


def test_every_model_of_a_judge_is_in_its_identity(save_weights):
    judges = [
        LocalGrader(LocalGraderSettings(model="~/judge")),
        NliVerifier(NliVerifierSettings(second_model="~/judge")),
        NliVerifier(NliVerifierSettings(calibration=Calibration(reranker="~/judge"))),
    ]
    identities = set()
    for seed in (0, 1):
        save_weights(seed)
        identities |= {judge.identity for judge in judges}
    assert len(identities) == 6
