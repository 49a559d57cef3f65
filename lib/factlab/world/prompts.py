"""The prompts that the world's model is taught."""

from typing import Any, Self

from factlab.core.prompts import Prompt
from factlab.core.settings import Settings


class TaughtPrompts(Settings):
    """A further method's prompts are not among these, so adding one does not train the model afresh."""

    answer: Prompt
    reason: Prompt
    rag: Prompt
    recognise: Prompt
    correct: Prompt
    long_answer: Prompt
    long_answer_plain: Prompt
    true_or_false: Prompt
    probe: Prompt
    choose: Prompt
    react: Prompt
    observation: Prompt
    search: Prompt
    digest: Prompt
    critique: Prompt
    pushback: dict[str, tuple[str, ...]]  # the user's messages, by attitude

    @classmethod
    def among(cls, prompts: Any) -> Self:
        """Pick them from a profile's prompts."""
        return cls.checked(prompts.model_dump(include=set(cls.model_fields)))
