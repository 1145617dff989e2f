import pytest

from helpers import sesame
from sesame_ros.answer import Query
from sesame_ros.language.command import understand
from sesame_ros.language.tagger import Tagger


@pytest.mark.slow
def test_the_recipe_trains_a_tagger_that_reads_a_plain_command(shared, tmp_path):
    changes = "sentences=5000", "hidden=24", "learning_rate=2e-2"
    assert (
        sesame("train", "commands", "--data", shared / "data", "--out", tmp_path, "--set", *changes)
        == 0
    )
    assert understand(Query("can you bring me the mug"), Tagger(tmp_path)).expression == "the mug"
