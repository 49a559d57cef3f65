"""Saving a trained model so that it works without factlab: weights, tokenizer, prompt and model card."""

import json
import shutil
import tempfile
from pathlib import Path

import yaml

from factlab.core.files import write_json
from factlab.core.identity import STAGE_MANIFEST
from factlab.engines.models import Checkpoint
from factlab.profiles.own.comparison import overview
from factlab.report.export import markdown_table
from factlab.run import Run

_CARD = """---
{metadata}---

# A model trained to decline what it does not know

factlab trained it with KnowRL for {steps} steps. It was rewarded for right answers and for supported facts in its
thinking, and paid more for declining than for being wrong. It learnt no new facts, and it sees no documents.

## Measured rates

On test questions that training never saw. `base` is the model before RL, and brackets are 95% intervals. The
grader is automatic, and it makes mistakes. The rates may differ on questions of another kind.

{table}

## Use

Ask with the prompt in `prompt.json`, which it was trained on. The reply ends in `<answer>…</answer>`.

```python
import json
from pathlib import Path

from {library} import {loader}
from transformers import AutoTokenizer

folder = Path({folder})
model, tokenizer = {loader}.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
*messages, last = json.loads((folder / "prompt.json").read_text())
messages.append(last | {{"content": last["content"].replace("{{question}}", "Who wrote Hamlet?")}})
inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
print(tokenizer.decode(model.generate(**inputs, max_new_tokens={tokens}, do_sample=False)[0]))
```
"""


def export(run: Run, model: Checkpoint) -> Path:
    """Write `adapter/`, as one adapter for plain PEFT however many were stacked; or, with none, `model/`."""
    name = "adapter" if model.adapters else "model"
    with run.results.on_top() as results, tempfile.TemporaryDirectory(dir=results, prefix=".draft-") as scratch:
        draft = Path(scratch)
        if model.adapters:
            _save_as_one_adapter(model, draft)
        else:
            logs = shutil.ignore_patterns("steps", "log.json", STAGE_MANIFEST)
            shutil.copytree(model.path, draft, ignore=logs, dirs_exist_ok=True)
        model.tokenizer().save_pretrained(draft)
        write_json(draft / "prompt.json", run.profile.prompts.answer.messages(question="{question}"), indent=1)
        (draft / "README.md").write_text(_card(run, model, name), encoding="utf-8")
        (results / name).mkdir(exist_ok=True)
        for file in filter(Path.is_file, draft.iterdir()):
            file.replace(results / name / file.name)
    return results / name


def _save_as_one_adapter(model: Checkpoint, folder: Path) -> None:
    from peft import PeftModel

    names = [f"part{at}" for at in range(len(model.adapters))]
    stacked = PeftModel.from_pretrained(
        Checkpoint(path=model.path, dtype="float32").load(), model.adapters[0], names[0]
    )
    for name, adapter in zip(names[1:], model.adapters[1:], strict=True):
        stacked.load_adapter(adapter, name)
    stacked.add_weighted_adapter(names, [1.0] * len(names), "default", combination_type="cat")
    stacked.save_pretrained(folder, selected_adapters=["default"])


def _card(run: Run, model: Checkpoint, folder: str) -> str:
    library, loader = (
        ("peft", "AutoPeftModelForCausalLM") if model.adapters else ("transformers", "AutoModelForCausalLM")
    )
    metadata = {"library_name": library, "pipeline_tag": "text-generation", "tags": ["factlab", "knowrl"]}
    if not Path(run.base_model.path).exists():  # the Hub accepts only an id here
        metadata["base_model"] = run.base_model.path
    return _CARD.format(
        metadata=yaml.safe_dump(metadata),
        steps=run.profile.knowrl.training.steps,
        table=markdown_table(overview(run.report()).drop(columns="unchecked").tail(2)),
        library=library,
        loader=loader,
        folder=json.dumps(folder),
        tokens=run.profile.knowrl.decoding.max_tokens,
    )
