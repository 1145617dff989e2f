import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from sesame_ros.errors import SesameError
from sesame_ros.evaluation.commands import is_right, read_commands, score_commands
from sesame_ros.language.parser import parse
from sesame_ros.language.tagger import FILE_NAME, SHIPPED, Tagger, read_tagger
from trees import tree


def test_a_stored_tagger_computes_what_was_trained(tmp_path):
    torch.manual_seed(0)
    tagger = Tagger(["[UNK]", "[CLS]", "a", "mug", "##s"], 32, 1, ["a"]).eval()
    tagger.words.normal_()
    (tmp_path / FILE_NAME).write_bytes(tagger.serialised())
    words = ["a", "mugs", "xyz"]
    for stored, trained in zip(read_tagger(tmp_path).tag(words), tagger.tag(words), strict=True):
        assert torch.allclose(stored, trained, atol=5e-3)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"cut")
    with pytest.raises(SesameError, match=FILE_NAME):
        read_tagger(tmp_path)


def test_a_tagger_of_format_1_still_says_which_words_name_the_thing(tmp_path):
    stored = "68e5cc2:sesame_ros/weights/commands/tagger.safetensors"
    shown = subprocess.run(
        ["git", "-C", Path(__file__).parent, "show", stored], capture_output=True
    )
    if shown.returncode:
        pytest.skip("needs the repository's history")
    (tmp_path / "tagger.safetensors").write_bytes(shown.stdout)
    shutil.copy(SHIPPED / FILE_NAME, tmp_path)
    first = read_tagger(tmp_path)
    assert (
        tree(parse("bring me the second cup on the tray", tagger=first)) == "FIND cup @1 [on tray]"
    )
    assert not torch.equal(
        first.tag(["the", "cup"])[1], read_tagger(SHIPPED).tag(["the", "cup"])[1]
    )


def test_the_measure_wants_the_head_noun_in_the_first_phrase():
    assert is_right(parse("the red t-shirt on the bed"), "t-shirt")
    assert not is_right(parse("the red t-shirt on the bed"), "bed")
    assert not is_right(parse("thanks"), "thanks")


def test_commands_that_training_held_out(shared):
    scores = score_commands(read_commands(shared / "data/commands/train.jsonl")[::4])
    assert scores["percent"] >= 95, scores["wrong"]
