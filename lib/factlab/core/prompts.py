"""Chat prompts as settings."""

from string import Formatter
from typing import Annotated

from pydantic import AfterValidator

from factlab.core.settings import Settings

Messages = list[dict[str, str]]


class Prompt(Settings):
    """A chat prompt. `user` holds `{field}` slots; each example fills them too, and gives a `reply`."""

    system: str = ""
    user: str = "{question}"
    examples: tuple[dict[str, str], ...] = ()

    def messages(self, **fields: str) -> Messages:
        turns = [("system", self.system)] if self.system else []
        for example in self.examples:
            turns += [("user", self.user.format(**example)), ("assistant", example["reply"])]
        turns.append(("user", self.user.format(**fields)))
        return [{"role": role, "content": content} for role, content in turns]

    def with_slots(self, *names: str) -> "Prompt":
        """Return the prompt if it has exactly these slots. Without one, the model would never see that text."""
        found = {slot for _, slot, _, _ in Formatter().parse(self.user) if slot is not None}
        if found != set(names):
            raise ValueError(
                f"user must have the slots {sorted(names)}, not {sorted(found)}; write a literal brace twice"
            )
        if any(example.keys() != {*names, "reply"} for example in self.examples):
            raise ValueError(f"each of the examples must have the keys {sorted([*names, 'reply'])}")
        return self


def slots(*names: str) -> AfterValidator:
    """Check a field's prompt, as in `rag: Annotated[Prompt, slots("question", "passages")]`."""
    return AfterValidator(lambda prompt: prompt.with_slots(*names))


QuestionPrompt = Annotated[Prompt, slots("question")]
ClaimPrompt = Annotated[Prompt, slots("claim")]
CorrectionPrompt = Annotated[Prompt, slots("passages", "text")]
