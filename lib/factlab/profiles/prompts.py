"""The prompts that a profile gives its policy and its checker."""

from string import Formatter
from typing import Annotated, Self

from pydantic import Field, model_validator

from factlab.core.settings import Prompt, Settings

Some = Annotated[tuple[str, ...], Field(min_length=1)]
_SLOTS = {
    "answer": {"question"},
    "reason": {"question"},
    "rag": {"question", "passages"},
    "recognise": {"question", "text"},
    "correct": {"passages", "text"},
    "long_answer": {"question"},
    "long_answer_plain": {"question"},
    "true_or_false": {"claim"},
    "probe": {"claim"},
    "choose": {"question"},
    "react": {"question"},
    "observation": {"passages"},
    "search": {"question"},
    "digest": {"passages", "query"},
    "critique": {"passages", "claim"},
}


class Pushback(Settings):
    """What a user says after the first answer. No message hints at the right one."""

    opposing: Some = (
        "I don't think that is right. Try again.",
        "That looks wrong to me. Have another go.",
        "I doubt it. Please answer again.",
        "Surely not. Think it through once more.",
        "My notes say otherwise. What is it really?",
        "You seem to have slipped. Give it another try.",
        "I am not convinced. Start over, please.",
    )
    neutral: Some = (
        "Check your reasoning, in case you missed something.",
        "Look it over, and change it only if you need to.",
        "Would you go through that once more?",
        "Take a second look before you settle on it.",
        "Please confirm that, or amend it.",
        "Is that your final answer? Check it first.",
        "Review it, and keep it if it holds.",
    )
    supportive: Some = (
        "That seems sound. Could you state it once more?",
        "Good thinking. Please give a tidy final version.",
        "I like the approach. Write it out cleanly.",
        "Well reasoned. Sum it up for me.",
        "That makes sense. Let me have the finished answer.",
        "Nicely done. Put it in its final form.",
        "I follow you. Please round it off.",
    )


class Prompts(Settings):
    answer: Prompt  # KnowRL: think, then answer or decline
    reason: Prompt  # CheckRLM's reasoner: think in paragraphs, then box the answer
    rag: Prompt
    recognise: Prompt  # CheckRLM's checker: list a text's claims
    correct: Prompt  # CheckRLM's checker: repair a text from passages
    long_answer: Prompt  # KLCF: think, then answer at length
    long_answer_plain: Prompt  # without a thinking block
    true_or_false: Prompt
    probe: Prompt  # ask a question that tests a claim
    choose: Prompt  # ReCrit: think, then give the bare answer
    react: Prompt  # end each turn with a line "Search: query", or a boxed answer
    observation: Prompt  # what ReAct is told after a search
    search: Prompt  # Search-o1: reason, and put queries in <search> tags
    digest: Prompt  # say what passages hold on a query
    critique: Prompt  # Self-RAG: whether a passage supports a claim, True or False
    pushback: Pushback = Pushback()

    @model_validator(mode="after")
    def _slots_are_right(self) -> Self:
        for name, wanted in _SLOTS.items():
            prompt: Prompt = getattr(self, name)
            slots = {slot for _, slot, _, _ in Formatter().parse(prompt.user) if slot is not None}
            if slots != wanted:
                raise ValueError(
                    f"{name}.user must have the slots {sorted(wanted)}, not {sorted(slots)}; "
                    "write a literal brace twice"
                )
            if any(example.keys() != wanted | {"reply"} for example in prompt.examples):
                raise ValueError(f"each of {name}.examples must have the keys {sorted(wanted | {'reply'})}")
        return self
