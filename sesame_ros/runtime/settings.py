"""YAML that people type, checked against a dataclass by pydantic."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from sesame_ros.errors import DataError

Settings = TypeVar("Settings")
_RULES = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
# By the first word of pydantic's error type.
_WANTED = {
    "bool": "be true or false",
    "int": "be a whole number",
    "float": "be a number",
    "finite": "be a number",
    "string": "be one value",
    "dataclass": "hold keys and values",
}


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
    # In a list, because pydantic applies its rules to a plain dataclass only as a member.
    adapter = TypeAdapter(list[kind], config=_RULES)  # type: ignore[valid-type]
    try:
        return adapter.validate_python([_tidied(kind, values, where)])[0]
    except ValidationError as error:
        raise DataError(_explained(error.errors()[0], where)) from error


def _tidied(hint: Any, value: Any, where: str) -> Any:
    """Forgive spaces, case and a list of one without brackets. Suggest words for misspelt ones."""
    if isinstance(hint, type) and is_dataclass(hint) and isinstance(value, Mapping):
        hints = get_type_hints(hint)
        for key in value.keys() - hints.keys():
            raise DataError(f"{where}: unknown key {key}; {nearest(key, hints)}")
        return {key: _tidied(hints[key], each, f"{where}: {key}") for key, each in value.items()}
    if get_origin(hint) is list:
        items = value if isinstance(value, list) else [value]
        return [_tidied(get_args(hint)[0], each, f"{where}[{i}]") for i, each in enumerate(items)]
    if get_origin(hint) is Literal:
        choices = {plain_key(choice): choice for choice in get_args(hint)}
        if plain_key(value) not in choices:
            raise DataError(f"{where} cannot be {value!r}; {nearest(str(value), choices)}")
        return choices[plain_key(value)]
    return value.strip() if isinstance(value, str) else value


def _explained(error: Mapping[str, Any], where: str) -> str:
    steps = [f"[{key}]" if isinstance(key, int) else f": {key}" for key in error["loc"][1:]]
    if error["type"] == "missing":
        return f"{where}{''.join(steps[:-1])}: the key {error['loc'][-1]} is missing"
    if wanted := _WANTED.get(error["type"].split("_")[0]):
        return f"{where}{''.join(steps)} should {wanted}, not {error['input']!r}"
    return f"{where}{''.join(steps)}: {error['msg'].removeprefix('Value error, ')}"


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        if getattr(settings, name) <= 0:
            raise ValueError(f"{name} must be above 0, not {getattr(settings, name)}")
