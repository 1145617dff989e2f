"""YAML that people type, checked against a dataclass."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import yaml

from sesame_ros.errors import DataError

Settings = TypeVar("Settings")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def plain_key(key: object) -> str:
    return "_".join(str(key).lower().replace("-", " ").split())


class _Loader(yaml.BaseLoader):
    """Leaves every value as text, for the dataclass to type: YAML 1.1 misreads 3e-4 and "no"."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key_node, value_node in node.value:
            if (key := plain_key(key_node.value)) in mapping:
                raise yaml.YAMLError(f"{key} is given twice (line {key_node.start_mark.line + 1})")
            mapping[key] = self.construct_object(value_node, deep=True)
        return mapping


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise DataError(f"cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise DataError(f"{path} should hold lines of the form key: value")
    return values


def nearest(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word, known, 1)
    return f"did you mean {close[0]}?" if close else f"there is {', '.join(known)}"


def build(kind: type[Settings], values: Any, where: str) -> Settings:
    """An instance of the dataclass `kind`. `where` names the file and key in errors."""
    if not isinstance(values, Mapping):
        raise DataError(f"{where} should hold keys and values, not {values!r}")
    hints = get_type_hints(kind)
    for key in values.keys() - hints.keys():
        raise DataError(f"{where}: unknown key {key}; {nearest(key, hints)}")
    for field in fields(kind):  # type: ignore[arg-type]
        if field.default is field.default_factory is MISSING and field.name not in values:
            raise DataError(f"{where}: the key {field.name} is missing")
    typed = {key: _typed(hints[key], value, f"{where}: {key}") for key, value in values.items()}
    try:
        return kind(**typed)
    except ValueError as error:
        raise DataError(f"{where}: {error}") from error


def _typed(hint: Any, value: Any, where: str) -> Any:
    if isinstance(hint, type) and is_dataclass(hint):
        return build(hint, value, where)
    if get_origin(hint) is list:
        items = value if isinstance(value, list) else [value]
        return [_typed(get_args(hint)[0], v, f"{where}[{i}]") for i, v in enumerate(items)]
    if isinstance(value, (list, dict)):
        raise DataError(f"{where} should be one value, not {value!r}")
    text = str(value).strip()
    if get_origin(hint) is Literal:
        choices = {plain_key(choice): choice for choice in get_args(hint)}
        if plain_key(text) not in choices:
            raise DataError(f"{where} cannot be {text!r}; {nearest(text, get_args(hint))}")
        return choices[plain_key(text)]
    try:
        result = _FLAGS[text.lower()] if hint is bool else hint(text)
        if hint is float and not math.isfinite(result):
            raise ValueError(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[hint]
        raise DataError(f"{where} should be {wanted}, not {text!r}") from None
    return result


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        if getattr(settings, name) <= 0:
            raise ValueError(f"{name} must be above 0, not {getattr(settings, name)}")
