"""The base of every settings class, and the one way to change settings."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

T = TypeVar("T")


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

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`. The error names each fault by its dotted key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or cls.__name__}: {fault['msg'].removeprefix('Value error, ')}"
                for fault in error.errors()
            )
            raise ValueError("; ".join(faults)) from None

    def changed(self, changes: Mapping[str, Any] | None = None, **more: Any) -> Self:
        """Return a validated copy with some values changed. A dotted key reaches into nested settings."""
        return self.checked(merged(self.model_dump(), {**(changes or {}), **more}))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Validate the update, which pydantic's own method does not."""
        return self.checked({**dict(self), **update}) if update else super().model_copy(deep=deep)


def merged(base: Any, changes: Any) -> Any:
    """Merge mappings key by key, unless `kind` changes. Any other value replaces the old one."""
    if not isinstance(changes, Mapping):
        return changes
    base = base.model_dump() if isinstance(base, BaseModel) else base
    same_kind = isinstance(base, Mapping) and changes.get("kind", base.get("kind")) == base.get("kind")
    result = dict(base) if same_kind else {}
    for key, value in changes.items():
        first, dotted, rest = str(key).partition(".")
        result[first] = merged(result.get(first), {rest: value} if dotted else value)
    return result


def differences(old: Any, new: Any, key: str = "") -> dict[str, Any]:
    """Return the values of `new` that are not those of `old`, by dotted key."""
    if not isinstance(old, Mapping) or not isinstance(new, Mapping):
        return {} if old == new else {key: new}
    found: dict[str, Any] = {}
    for name, value in new.items():
        found |= differences(old.get(name), value, f"{key}.{name}" if key else name)
    return found


def find_all(kind: type[T], within: Any) -> Iterator[T]:
    """Yield every instance of `kind` in nested settings, or in a list of them."""
    if isinstance(within, kind):
        yield within
    elif isinstance(within, BaseModel | list):
        for item in within if isinstance(within, list) else dict(within).values():
            yield from find_all(kind, item)


def listed(items: Iterable[T], name: str) -> list[T]:
    """Make a list, and refuse what would silently give its letters, its keys or its column names."""
    if isinstance(items, str | bytes):
        raise TypeError(f"{name} must be a list, not one string; put it in brackets")
    if isinstance(items, Mapping):
        raise TypeError(f"{name} must be a list, not a dict; pass its values, or one of its entries")
    if hasattr(items, "columns") or hasattr(items, "column_names"):
        raise TypeError(f"{name} must be a list, not a whole table; pass one of its columns")
    return list(items)


def nearest(name: str, known: Iterable[str]) -> str:
    return next(iter(difflib.get_close_matches(name, known, n=1, cutoff=0)), "")
