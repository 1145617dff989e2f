"""The list that says which value or colour of a label map is which class."""

from __future__ import annotations

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from PIL import ImageColor

from sesame_ros.data.class_names import NOT_THINGS, spoken_names
from sesame_ros.errors import DataError

Colour = tuple[int, ...]  # red, green, blue
Row = dict[str, Any]  # a name, and perhaps a value and a colour, as they were written

_NAME, _VALUE, _APART = r"(?P<name>.*[^\s,;:=])", r"\"?(?P<value>-?\d+)\"?", r"\s*[:,;=\t]\s*"
_COLOUR = r"[\"(\[]*(?P<colour>#[0-9a-fA-F]{6}|\d+[,;\s]+\d+[,;\s]+\d+)[\")\]]*"
_GAP = r"[:,;=\s]+"
# The forms of a list with no heading. The first that fits every line is taken.
_FORMS = (
    r"(?P<name>.*?):(?P<colour> *\d+ *, *\d+ *, *\d+ *)?:[^:]*:[^:]*",  # CVAT's labelmap.txt
    rf"{_VALUE}{_GAP}{_COLOUR}{_GAP}{_NAME}",
    rf"{_COLOUR}{_GAP}{_NAME}",  # CamVid's label_colors.txt
    rf"{_VALUE}{_APART}(?P<name>.*?){_GAP}{_COLOUR}",
    rf"(?P<name>.*?){_APART}{_VALUE}{_APART}{_COLOUR}",
    rf"(?P<name>.*?){_GAP}{_COLOUR}",
    rf"{_VALUE}{_APART}{_NAME}",
    rf"{_NAME}{_APART}{_VALUE}",
)
_SPACED_FORMS = rf"{_VALUE}\.? +{_NAME}", rf"{_NAME} +{_VALUE}"
_HEADINGS = {
    "name": r"(class|label|category|object)?names?|class(es)?|labels?|category|title",
    "value": r"(class|label|category|pixel|gr[ae]y|train)?(id|idx|index|value|number)|pixel",
    "colour": r"colou?r(rgb|hex|code)?|rgb(values?)?|hex(code|colou?r)?",
    "red": "r|red",
    "green": "g|green",
    "blue": "b|blue",
}
_LISTS = "names", "classes", "categories", "labels", "id2label", "label_map"


@dataclass
class ClassList:
    """Names are as spoken, and "" for a row that is no thing, such as the background."""

    path: Path
    by_value: dict[int, str]
    by_colour: dict[Colour, set[str]]
    is_counted: bool  # the values are only the rows' places, from a start that nobody stated

    @property
    def names(self) -> list[str]:
        coloured = (name for names in self.by_colour.values() for name in sorted(names))
        return list(filter(None, dict.fromkeys([*self.by_value.values(), *coloured])))


def read_class_list(path: Path, first_value: int | None = None) -> ClassList:
    """Rows that state no value are counted from `first_value`."""
    try:
        text = path.read_text("utf-8-sig")
        is_tree = path.suffix.lower() in (".json", ".yaml", ".yml")
        if not (rows := _tree_rows(text) if is_tree else _text_rows(text, path)):
            raise ValueError("it holds no class name")
        # Supervisely's meta.json has colours, in an order that is not that of the values.
        return _checked(path, rows, first_value, may_count=not (is_tree and "colour" in rows[0]))
    except UnicodeError as error:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (ValueError, TypeError, csv.Error, yaml.YAMLError) as error:
        raise DataError(f"{path}: {error}") from error


def _checked(path: Path, rows: list[Row], first: int | None, may_count: bool) -> ClassList:
    if not all(written := [str(row.get("name") or "").strip() for row in rows]):
        raise ValueError(f"its class number {written.index('') + 1} has no name")
    said = spoken_names(written)
    names = ["" if said[name] in NOT_THINGS else said[name] for name in written]
    if is_stated := any("value" in row for row in rows):
        values = [_value(row.get("value", "")) for row in rows]
    else:  # LabelMe's labels.txt starts with a row for -1
        start = -(written[0] == "__ignore__") if first is None else first
        values = list(range(start, start + len(rows))) if may_count or first is not None else []
    by_value: dict[int, str] = {}
    for value, name in zip(values, names, strict=False):
        if by_value.setdefault(value, name) != name:
            raise ValueError(f"two classes have the value {value}")
    by_colour: dict[Colour, set[str]] = {}
    for row, name in zip(rows, names, strict=True):
        if row.get("colour"):
            by_colour.setdefault(_colour(row["colour"]), set()).add(name)
    return ClassList(path, by_value, by_colour, not is_stated and first is None)


def _value(written: Any) -> int:
    if not (match := re.fullmatch(r"(-?\d+)(\.0*)?", str(written))):
        raise ValueError(f"the value {written!r} is not a whole number")
    return int(match[1])


def _colour(written: Any) -> Colour:
    if str(written).startswith("#"):
        return ImageColor.getrgb(written)[:3]
    if len(colour := tuple(map(int, re.findall(r"\d+", str(written))))) != 3 or max(colour) > 255:
        raise ValueError(f"{written!r} is not a colour, such as 250,50,83 or #fa3253")
    return colour


def _role(heading: str) -> str:
    bare = re.sub("[^a-z]", "", heading.lower())
    return next((role for role, words in _HEADINGS.items() if re.fullmatch(words, bare)), "")


def _by_role(cells: dict[str, Any]) -> Row:
    row: Row = {}
    for heading, cell in cells.items():
        role = _role(heading)
        if role == "name" and "value" not in map(_role, cells) and str(cell).strip().isdigit():
            role = "value"  # as under "label" in label,name
        if role and role in row and role != "colour":
            raise ValueError(f"two columns could give the {role}, such as {heading!r}: keep one")
        row[role] = cell.strip() if isinstance(cell, str) else cell
    if {"red", "green", "blue"} <= row.keys():
        row["colour"] = [row["red"], row["green"], row["blue"]]
    return row


def _tree_rows(text: str) -> list[Row]:
    """JSON or YAML: names or records in a list, names by value, or values or colours by name."""
    is_json = text.lstrip().startswith(("{", "["))
    tree = json.loads(text) if is_json else yaml.load(text, yaml.BaseLoader)
    if isinstance(tree, dict):
        tree = next((tree[key] for key in _LISTS if key in tree), tree)
    if isinstance(tree, list):
        return [_by_role(each) if isinstance(each, dict) else {"name": each} for each in tree]
    if not isinstance(tree, dict):
        return []
    if all(isinstance(name, str) and re.fullmatch(_VALUE, key) for key, name in tree.items()):
        return [{"value": value, "name": name} for value, name in tree.items()]
    return [
        {"name": name, "value" if re.fullmatch(_VALUE, str(about)) else "colour": about}
        for name, about in tree.items()
    ]


def _text_rows(text: str, path: Path) -> list[Row]:
    lines = [line.strip() for line in text.splitlines() if line.strip(',; \t"')]
    # A colour, or a spreadsheet's #N/A, starts no comment.
    lines = [line for line in lines if not re.match(r"#(?![0-9a-fA-F]{6}|[A-Z/0]+[!?,;])", line)]
    for start, line in enumerate(lines[:5]):  # a title may stand above the heading
        for delimiter in ",;\t ":
            roles = list(map(_role, _cells(line, delimiter)))
            # Elsewhere a lone "label" or "name tag" is the first class.
            is_table = len(set(roles) - {""}) > 1 or (path.suffix.lower() == ".csv" and not start)
            if "name" in roles and is_table and (delimiter != " " or all(roles)):
                return _table_rows(lines[start:], delimiter)
    return _bare_rows([line.rstrip(",;") for line in lines]) if lines else []


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _table_rows(lines: list[str], delimiter: str) -> list[Row]:
    headings, *table = (_cells(line.rstrip(delimiter), delimiter) for line in lines)
    for cells in table:
        if len(cells) > len(headings):
            if _role(headings[-1]) not in ("name", "colour"):
                raise ValueError(f"{delimiter.join(cells)!r} has more columns than the heading")
            cells[len(headings) - 1 :] = [f"{delimiter} ".join(cells[len(headings) - 1 :])]
    return [_by_role(dict(zip(headings, cells, strict=False))) for cells in table]


def _bare_rows(lines: list[str]) -> list[Row]:
    for form in _FORMS + _SPACED_FORMS:
        rows = [match.groupdict() for line in lines if (match := re.fullmatch(form, line))]
        # Rows that state their values can do without a heading in words that are not known.
        has_heading = _VALUE in form and form in _FORMS and re.fullmatch(r"\D+[,;\t]\D+", lines[0])
        fits = rows and len(rows) == len(lines) - bool(has_heading)
        if fits and (form in _FORMS or _are_values(rows)):
            return [row | {"name": _unquoted(row["name"])} for row in rows]
    for form in _FORMS:
        if fitting := [line for line in lines if re.fullmatch(form, line)]:
            other = next(line for line in lines if line not in fitting)
            raise ValueError(f"not every line is like {fitting[0]!r}: {other!r} is not")
    return [{"name": _unquoted(line)} for line in lines]


def _are_values(rows: list[Row]) -> bool:
    """Not so in the names "1 euro" and "2 euro", or "7 up" and "3 wheeler"."""
    is_distinct = len({row["name"] for row in rows}) == len(rows)
    return is_distinct and any(int(row["value"]) in (0, 1) for row in rows)


def _unquoted(name: str) -> str:
    if re.search(r'\t|::|","|[,;]\s*[\d.]+\s*([,;]|$)', name):
        raise ValueError(f"{name!r} has more columns than a name: add a heading, such as id,name")
    return name.strip().strip("\"'")
