"""What the docs show works: their Python, commands, flags, launch arguments and links."""

import re
import shutil
from argparse import ArgumentParser, _SubParsersAction
from pathlib import Path
from urllib.parse import unquote

import pytest

import sesame_ros
from manual import PAGES, ROOT, page_name, prose, python_examples, shell_commands, spans
from sesame_ros.cli import COMMANDS
from sesame_ros.cli.flags import add_model_flags
from sesame_ros.node import launching

FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"
ROS2_FLAGS = {"--show-args", "--feedback", "--clock", "--params-file"}
LAUNCH_ARGUMENTS = launching.arguments(ROOT / "config").keys()
each_page = pytest.mark.parametrize("page", PAGES, ids=page_name)


def parser_of(command):
    assert command in COMMANDS, f"there is no sesame {command}"
    parser = ArgumentParser(f"sesame {command}", allow_abbrev=False)
    COMMANDS[command].add_arguments(parser)
    return parser


def flags_of(parser):
    nested = [
        flags_of(each)
        for action in parser._actions
        if isinstance(action, _SubParsersAction)
        for each in action.choices.values()
    ]
    return set(parser._option_string_actions).union({"--ros-args"}, *nested)


def flags_in(*files):
    return {flag for file in files for flag in re.findall(FLAG, file.read_text("utf-8"))}


def parameters():
    """By the files of defaults, where a parameter may be commented out."""
    text = "".join(file.read_text("utf-8") for file in ROOT.glob("config/*.yaml"))
    return {*re.findall(r"(\w+):", text), "use_sim_time"}


def check_command(words):
    if words[:4] == ["ros2", "run", "sesame_ros", "sesame"]:
        words = words[3:]
    if words[0] == "sesame":
        ours = words[2 : [*words, "--ros-args"].index("--ros-args")]
        parser_of(words[1]).parse_args(ours)
    elif words[:3] == ["ros2", "launch", "sesame_ros"]:
        assert (ROOT / "launch" / words[3]).is_file()
        assert {word.partition(":=")[0] for word in words[4:]} <= LAUNCH_ARGUMENTS
    elif words[0] == "python" and words[1].startswith(("benchmarks/", "examples/")):
        script = ROOT / words[1]
        add_model_flags(shared := ArgumentParser())
        known = flags_in(script, ROOT / "sesame_ros/cli/flags.py") | flags_of(shared)
        assert set(re.findall(FLAG, " ".join(words))) <= known
    elif words[0] == "make":
        targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        assert {word for word in words[1:] if "=" not in word} <= set(targets)


@each_page
def test_its_commands_parse(page):
    for words in shell_commands(page):
        check_command(words)


@pytest.mark.parametrize(
    "line",
    [
        "sesame aks a.jpg cup",
        "sesame ask a.jpg cup --jsn",
        "sesame ask a.jpg cup --jso",
        "ros2 launch sesame_ros sesame.launch.py image:=a",
        "python benchmarks/idle.py --nothing",
        "make nothing",
    ],
)
def test_a_wrong_command_would_be_noticed(line):
    with pytest.raises((AssertionError, SystemExit)):
        check_command(line.split())


@each_page
def test_the_commands_flags_and_arguments_in_its_text_exist(page):
    scripts = [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("examples/*.py")]
    any_flag = (flags_in(*scripts) | ROS2_FLAGS).union(
        *(flags_of(parser_of(name)) for name in COMMANDS)
    )
    for span in spans(page):
        flags = set(re.findall(FLAG, span.partition("--ros-args")[0]))
        if command := re.match(r"sesame ([a-z]+)", span):
            assert flags <= flags_of(parser_of(command[1])), span
        elif span.startswith("--"):
            assert flags <= any_flag, span
        elif re.match(r"\w+:=", span):
            assert set(re.findall(r"(\w+):=", span)) <= LAUNCH_ARGUMENTS | parameters(), span


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@each_page
def test_its_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize(
    "page", [page for page in PAGES if python_examples(page, needs_a_node=False)], ids=page_name
)
def test_its_python_runs(page, small, shared, tmp_path, monkeypatch):
    """Each file that an example names is the desk's photo or depth. `small` is loaded only once."""
    load, ask, errors = sesame_ros.load, type(small).ask, []

    def load_once(*model, **options):
        return small if (model, options) == (("small",), {}) else load(*model, **options)

    def ask_and_note(*arguments, **options):
        errors.append((answer := ask(*arguments, **options)).error_msg)
        return answer

    monkeypatch.setattr(sesame_ros, "load", load_once)
    monkeypatch.setattr(type(small), "ask", ask_and_note)  # it reports errors, and never raises
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in python_examples(page, needs_a_node=False):
        for file in map(Path, re.findall(r'"([\w-]+\.(?:jpg|png))"', code)):
            shutil.copyfile(
                shared / "data/rgbd" / f"1{'_depth' * ('depth' in file.name)}.png", file
            )
        exec(compile(code, page_name(page), "exec"), names)
    assert not any(errors)
