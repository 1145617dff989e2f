import json

from helpers import evaluate


def test_a_finished_run_is_extended_with_conversations_once(trained, shapes_data, tmp_path):
    plain = evaluate(shapes_data, tmp_path, trained)[1]
    for _ in range(2):
        status, scores = evaluate(shapes_data, tmp_path, trained, "--converse")
    assert (status, scores["see"], scores["converse_queries"]) == (0, plain["see"], 3)
    assert (scores["converse_right"], scores["converse_alone_right"]) == (100, 0)
    dialogues = (tmp_path / "dialogues-0.jsonl").read_text().splitlines()
    assert len({json.loads(line)["id"] for line in dialogues}) == len(dialogues) == 9
