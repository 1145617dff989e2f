import pytest

from helpers import sesame
from sesame_ros.language.parser import parse
from sesame_ros.language.tagger import read_tagger


@pytest.mark.slow
def test_the_recipe_trains_a_tagger_that_reads_a_plain_command(shared, tmp_path):
    flags = "--data", shared / "data", "--out", tmp_path, "--set", "sentences=4000", "layers=1"
    assert sesame("train", "commands", *flags) == 0
    assert parse("can you bring me the mug", tagger=read_tagger(tmp_path)).expression == "the mug"
