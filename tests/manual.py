"""The README, the docs and the model cards, read as a user would copy from them."""

import re
import shlex
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES += sorted(ROOT.glob("sesame_ros/weights/*/README.md"))
_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def page_name(page):
    return str(page.relative_to(ROOT))


def blocks(page, *languages):
    found = _FENCE.findall(page.read_text("utf-8"))
    return [dedent(code) for language, code in found if language in languages]


def prose(page):
    return _FENCE.sub("", page.read_text("utf-8"))


def spans(page):
    """Each piece of inline code, on one line."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def shell_commands(page):
    """The words of each command in the page's shell blocks, without variables or redirections."""
    for line in "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines():
        words = []
        for word in [*shlex.split(line, comments=True), ";"]:
            if word in ("&&", "||", "|", "&", ";", ">", "<"):
                yield from filter(None, [words])
                words = []
            elif words or not re.match(r"[A-Z_]+=", word):
                words.append(word)


def python_examples(page, needs_a_node):
    return [code for code in blocks(page, "python") if ("SesameClient" in code) == needs_a_node]
