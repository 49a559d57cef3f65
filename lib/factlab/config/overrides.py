"""Reading settings from YAML, and from `key=value` on the command line."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

Overrides = Mapping[str, Any] | str | None  # dotted keys and their values, or the same as YAML


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would silently drop the first."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen: Counter[str] = Counter()
        for key, _ in node.value:
            seen[str(key.value)] += 1
            if seen[str(key.value)] > 1 and isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
        return node


def read_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:  # its own message quotes the line, which might hold a key
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise ValueError(f"{source}{where}: not valid YAML: {getattr(error, 'problem', 'save it as UTF-8')}") from None


def read_mapping(given: Overrides | bytes, source: str) -> dict[str, Any]:
    values = read_yaml(given, source) if isinstance(given, str | bytes) and given else given or {}
    if not isinstance(values, Mapping):
        raise ValueError(f"{source} must be a mapping of keys to values")
    return dict(values)


def parse_overrides(assignments: Sequence[str], option: str = "--set") -> dict[str, Any]:
    """Read texts of the form `key=value`."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, _, value = (part.strip() for part in assignment.partition("="))
        if not value:
            raise ValueError(f"{option} {key} needs a value, as in --set world.seed=7")
        overrides[key] = _value(value, f"{option} {key}")
    return overrides


def _value(text: str, source: str) -> Any:
    """Read a list, a mapping, a quoted text, a number, true, false or null as YAML, and all else as typed."""
    if text[0] in "[{'\"":
        return read_yaml(text, source)
    tag = _Loader("").resolve(yaml.ScalarNode, text, (True, False))
    is_literal = tag.endswith((":int", ":float", ":bool", ":null")) and ":" not in text
    return read_yaml(text, source) if is_literal else text
