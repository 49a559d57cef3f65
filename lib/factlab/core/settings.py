"""The base of every settings class, and prompts as settings."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, model_validator

Messages = list[dict[str, str]]
T = TypeVar("T")


def listed(items: Iterable[T], name: str) -> list[T]:
    """A bare string would be taken letter by letter, and give a wrong result without a word."""
    if isinstance(items, str):
        raise TypeError(f"{name} must be a list, not one string; put it in brackets")
    return list(items)


def nearest(name: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(name, known, n=1, cutoff=0)[0]


class Settings(BaseModel):
    """Typed, immutable settings. An unknown key is an error that names the nearest known one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,
        validate_default=True,  # so that a default of 90 gives a stage the same key as a typed 90.0
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; did you mean {nearest(str(key), cls.model_fields)!r}?")
        return values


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
