"""Reading a profile: a built-in one, or a YAML file that extends one."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from factlab.core.settings import nearest
from factlab.judges.panel import Judges
from factlab.judges.settings import user_cache
from factlab.profiles.schema import Profile

BUILT_IN = ("smoke", "world", "small", "paper")
Overrides = Mapping[str, Any] | str | None  # dotted keys and their values, or the same as YAML


def load_profile(source: str | Path = "world", overrides: Overrides = None) -> Profile:
    return _validated(_values(str(source)), overrides)


def with_overrides(profile: Profile, overrides: Overrides) -> Profile:
    return _validated(profile.model_dump(), overrides) if overrides else profile


def _validated(values: dict[str, Any], overrides: Overrides) -> Profile:
    for key, value in _mapping(overrides or {}, "overrides").items():
        values = _merged(values, {key: value})
    try:
        return Profile.model_validate(values)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, e['loc'])) or 'profile'}: {e['msg'].removeprefix('Value error, ')}"
            for e in error.errors()
        )
        raise ValueError("; ".join(faults)) from None


def load_judges(source: str | Path = "small", overrides: Overrides = None, cache: str | Path | bool = True) -> Judges:
    """A profile's judges. Their results are cached in the user's cache folder, in the file `cache`, or not at all."""
    path = (user_cache() if cache else None) if isinstance(cache, bool) else Path(cache)
    return load_profile(source, overrides).judges.load(path)


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """From `key=value` texts, whose values are YAML."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not value.strip():
            raise ValueError(f"--set {key} needs a value, as in --set world.seed=7")
        overrides[key.strip()] = _mapping(f"value: {value}", f"--set {key}")["value"]
    return overrides


def _values(source: str) -> dict[str, Any]:
    if source in BUILT_IN:
        own = _mapping(files("factlab.profiles").joinpath(f"{source}.yaml").read_bytes(), source)
    elif Path(source).expanduser().is_file():
        own = _mapping(Path(source).expanduser().read_bytes(), source)
        if own.get("extends") not in BUILT_IN and "prompts" not in own:
            raise ValueError(f"{source} must name its base, as in 'extends: small'; one of {', '.join(BUILT_IN)}")
    else:
        raise ValueError(
            f"{source!r} is neither a file nor a built-in profile; did you mean {nearest(source, BUILT_IN)!r}?"
        )
    base = own.pop("extends", None)
    if base not in (None, *BUILT_IN):
        raise ValueError(f"{source} extends {base!r}, which is not one of {', '.join(BUILT_IN)}")
    return _merged(_values(base) if base else {}, {"name": Path(source).stem, **own})


def _mapping(given: Mapping[str, Any] | str | bytes, source: str) -> dict[str, Any]:
    try:
        values = given if isinstance(given, Mapping) else yaml.safe_load(given)
    except yaml.YAMLError as error:  # its own message quotes the line, which might hold a key
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise ValueError(f"{source}{where}: not valid YAML: {getattr(error, 'problem', 'save it as UTF-8')}") from None
    if not isinstance(values, Mapping):
        raise ValueError(f"{source} must be a mapping of keys to values")
    return dict(values)


def _merged(base: Any, changes: Any) -> Any:
    """Mappings merge key by key, unless `kind` changes. A dotted key reaches into them."""
    if not isinstance(changes, Mapping):
        return changes
    same_kind = isinstance(base, Mapping) and changes.get("kind", base.get("kind")) == base.get("kind")
    merged = dict(base) if same_kind else {}
    for key, value in changes.items():
        first, dotted, rest = str(key).partition(".")
        merged[first] = _merged(merged.get(first), {rest: value} if dotted else value)
    return merged
