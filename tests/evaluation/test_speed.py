"""What `sesame bench` counts. Its times are never tested."""

import json

import pytest

from helpers import sesame
from sesame_ros.evaluation.speed.cases import Asked, accuracy, cases


def test_true_and_false_queries_take_turns_at_the_new_frame():
    firsts = [bool(queries[0].boxes) for _, queries in cases(4)]
    assert firsts == [True, False, True, False]


def test_a_find_in_the_wrong_place_is_not_found():
    here, there = (0, 0, 10, 10), (20, 20, 10, 10)
    true, false = Asked("a cup", [here]), Asked("a cat")
    answers = [(true, here), (true, there), (true, None), (true, here), (false, here)]
    assert accuracy(answers) == {"found": 50, "phantom": 100}
    assert accuracy([(false, None)]) == {"found": None, "phantom": 0}


@pytest.mark.slow
def test_small_is_set_beside_its_peer_and_its_operations_are_counted(capsys):
    assert sesame("bench", "--model", "small", "--device", "cpu", "--frames", "1", "--json") == 0
    result = json.loads(capsys.readouterr().out)
    assert result["new_frame_speedup"] == result["peer"]["p50"] / result["new_frame"]["p50"]
    assert result["found"] > 0 and result["peer"]["as_strict"]["phantom"] <= result["phantom"]
    assert "encode" in result["new_frame"]["stages"]
    assert "encode" not in result["still_frame"]["stages"]
    assert result["encoders"]["open_detector"]["gflop"] == pytest.approx(115, rel=0.1)
    assert all(each["share"] > 0 for each in result["encoders"].values())
