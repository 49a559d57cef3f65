"""Reading a profile: a built-in one, or a YAML file that extends one."""

from functools import cache, reduce
from pathlib import Path
from typing import Any

from factlab.config.judges import user_cache
from factlab.config.method import Method
from factlab.config.overrides import Overrides, read_mapping
from factlab.config.profile import Profile, profile_class
from factlab.core.imports import load_module
from factlab.core.settings import Settings, merged, nearest
from factlab.judges.panel import Judges

BUILT_IN = ("smoke", "world", "small", "gpu", "paper")
_FOLDER = Path(__file__).parents[1] / "profiles"


def load_profile(source: str | Path = "world", overrides: Overrides = None) -> Profile:
    """Merge each built-in profile in the chain with its methods' values, then the user's file, then `overrides`."""
    names, own = _chain(str(source))
    changes = read_mapping(overrides, "overrides")
    serving = {key: value for key, value in changes.items() if "serving" in str(key).split(".")}
    last = [own, *({key: value} for key, value in changes.items() if key not in serving)]
    sources = reduce(merged, last, _packaged(_FOLDER / "methods.yaml"))["methods"]
    methods = {section: _method(module) for section, module in read_mapping(sources, "methods").items()}
    layers: list[dict[str, Any]] = [{"methods": sources}]
    layers += [
        {section: _defaults(each.settings), "prompts": _defaults(each.prompts)} for section, each in methods.items()
    ]
    for name in names:
        layers.append(_packaged(_FOLDER / f"{name}.yaml"))
        layers += [_packaged(method.profiles).get(name, {}) for method in methods.values() if method.profiles]
    values = reduce(merged, [*layers, {"name": Path(source).stem}, *last])
    values.pop("extends", None)
    profile = profile_class(methods).checked(values)
    return profile.changed(serving) if serving else profile  # by when a model that was a bare name has its keys


def given_settings(source: str | Path | Profile, overrides: Overrides = None) -> dict[str, Any]:
    """Return what the user's own file and `overrides` say, as nested values."""
    own = {} if isinstance(source, Profile) else _chain(str(source))[1]
    given: dict[str, Any] = reduce(merged, [own, read_mapping(overrides, "overrides")], {})
    return {key: value for key, value in given.items() if key != "extends"}


def load_judges(source: str | Path = "small", overrides: Overrides = None, cache: str | Path | bool = True) -> Judges:
    """Make a profile's judges. They cache results in the user's cache folder, in the file `cache`, or not at all."""
    path = (user_cache() if cache else None) if isinstance(cache, bool) else Path(cache).expanduser()
    return load_profile(source, overrides).judges.load(path)


def _chain(source: str) -> tuple[list[str], dict[str, Any]]:
    """Return the built-in profiles that `source` rests on, most basic first, and the values of a user's file."""
    if source in BUILT_IN:
        base = _packaged(_FOLDER / f"{source}.yaml").get("extends")
        return [*(_chain(base)[0] if base else ()), source], {}
    if not (path := Path(source).expanduser()).is_file():
        guess = nearest(source, BUILT_IN)
        raise ValueError(f"{source!r} is neither a file nor a built-in profile; did you mean {guess!r}?")
    own = read_mapping(path.read_bytes(), source)
    if "extends" not in own and "prompts" in own and "judges" in own:  # a whole profile
        return [], own
    if own.get("extends") not in BUILT_IN:
        raise ValueError(f"{source} must name its base, as in 'extends: small'; one of {', '.join(BUILT_IN)}")
    return _chain(own["extends"])[0], own


def _defaults(kind: type[Settings]) -> dict[str, Any]:
    """Return the defaults that are settings themselves, so that a change to one of their keys keeps the others."""
    fields = kind.model_fields.items()
    return {name: field.default.model_dump() for name, field in fields if isinstance(field.default, Settings)}


@cache
def _packaged(path: Path) -> dict[str, Any]:
    return read_mapping(path.read_bytes(), str(path))


def _method(source: str) -> Method:
    method = getattr(load_module(str(source)), "METHOD", None)
    if not isinstance(method, Method):
        raise ValueError(f"{source} must define METHOD, as a factlab.Method")
    return method
