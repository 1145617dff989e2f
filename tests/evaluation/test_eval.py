"""`sesame eval` and `sesame bag`, with a tiny trained model that finds, denies and suggests."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from html.parser import HTMLParser

import pytest
import yaml

import tiny
from helpers import chat_server, comparable, evaluate, in_two_processes, sesame
from sesame_ros.data import datasets
from sesame_ros.models.lmm.hub_lmm import HubLmm


@pytest.fixture(scope="module")
def whole(trained, shapes_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    status, scores = evaluate(shapes_data, out, trained)
    assert (status, scores["queries"], list(scores["by_dataset"])) == (0, 9, ["fprefcoco"])
    assert scores["ciou"] > 0
    assert scores["sentence_similarity"] > 0
    return out, scores


def test_a_killed_run_resumes_and_encodes_each_photo_once(
    whole, trained, shapes_data, tmp_path, monkeypatch
):
    lines = (whole[0] / "predictions-0.jsonl").read_bytes().splitlines(keepends=True)
    shutil.copy(whole[0] / "run.json", tmp_path)
    (tmp_path / "predictions-0.jsonl").write_bytes(b"".join(lines[:4]) + lines[4][:30])
    encoded, encode = [], HubLmm.image_prompt
    monkeypatch.setattr(
        HubLmm,
        "image_prompt",
        lambda lmm, image: encoded.append(image.tobytes()) or encode(lmm, image),
    )
    assert comparable(evaluate(shapes_data, tmp_path, trained)[1]) == comparable(whole[1])
    assert len(encoded) == len(set(encoded)) == 4  # two photos, each also padded before a denial


def test_another_model_cannot_resume_a_run(whole, release, shapes_data, capsys):
    assert evaluate(shapes_data, whole[0], release)[0] == 1
    assert "another model" in capsys.readouterr().err


def test_two_processes_score_as_one(whole, trained, shapes_data, tmp_path):
    flags = ["--model", trained, "--device", "cpu", "--precision", "float32", "--split", "train"]
    in_two_processes("-m", "sesame_ros", "eval", shapes_data, "--out", tmp_path, *flags)
    assert len(list(tmp_path.glob("predictions-*.jsonl"))) == 2
    scores = json.loads((tmp_path / "metrics.json").read_text())
    assert comparable(scores) == comparable(whole[1])


def test_the_controls(whole, trained, shapes_data, tmp_path):
    swapped = evaluate(shapes_data, tmp_path / "a", trained, "--swap-seg")[1]
    assert swapped["ciou_swapped"] < swapped["ciou"] / 2
    shuffled = evaluate(shapes_data, tmp_path / "b", trained, "--shuffle-photos")[1]
    assert shuffled["see"] < whole[1]["see"]


def test_a_missing_photo_is_named_and_counted(trained, tmp_path, capsys):
    photo = datasets.load(data := tiny.dataset(tmp_path / "data"), split="train")[0].photo
    photo.unlink()
    status, scores = evaluate(data, tmp_path / "out", trained)
    assert (status, scores["queries"], scores["errors"]) == (1, 9, 3)
    assert photo.name in capsys.readouterr().err


def test_the_report_is_self_contained_and_text_stays_text(trained, tmp_path):
    refs = tiny.dataset(tmp_path / "data") / "refer_seg/fprefcoco/refs(berkeley_exclude_unified).p"
    refs.write_bytes(refs.read_bytes().replace(b"green box", b"<script>x"))
    evaluate(tmp_path / "data", tmp_path, trained)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "report.html").read_text())
    assert "<script>x" in "".join(texts)
    assert "script" not in dict(tags)
    assert [each["src"][:10] for _, each in tags if "src" in each] == ["data:image"] * 9


def test_a_judge_is_retried_and_its_verdicts_kept(
    whole, trained, shapes_data, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    out, replies = shutil.copytree(whole[0], tmp_path / "out"), iter([429])
    with chat_server(lambda _: next(replies, 'Sure: {"score": 80}')) as (url, requests):
        for _ in range(2):
            flags = "--judge-url", url, "--judge-model", "judge"
            status, scores = evaluate(shapes_data, out, trained, *flags)
            assert (status, scores["say"], len(requests)) == (0, 0.8, 4)
    assert {(r["path"], r["key"]) for r in requests} == {("/v1/chat/completions", "Bearer secret")}
    assert not any(b"secret" in path.read_bytes() for path in out.iterdir())


@pytest.mark.parametrize("reply", [401, "I would rather not say"])
def test_a_judge_that_fails_gives_no_score(whole, trained, shapes_data, tmp_path, reply):
    out = shutil.copytree(whole[0], tmp_path / "out")
    with chat_server(lambda _: reply) as (url, _):
        flags = "--judge-url", url, "--judge-model", "judge"
        status, scores = evaluate(shapes_data, out, trained, *flags)
    assert (status, scores["say"], scores["say_unrated"]) == (1, None, 3)
    assert str(reply) in scores["problems"][0]


@pytest.mark.parametrize("flags", [[], ["--humble"]])
def test_a_bag_scores_as_its_folder(whole, trained, shapes_data, tmp_path, flags):
    assert sesame("bag", shapes_data, "--split", "train", "--out", tmp_path / "bag", *flags) == 0
    status, scores = evaluate(tmp_path / "bag", tmp_path / "out", trained)
    assert (status, comparable(scores)) == (0, comparable(whole[1]))
    if flags:  # Humble parses this field as a string, and refuses a list
        about = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())
        assert about["rosbag2_bagfile_information"]["storage_identifier"] == "sqlite3"
        topics = about["rosbag2_bagfile_information"]["topics_with_message_count"]
        assert {type(each["topic_metadata"]["offered_qos_profiles"]) for each in topics} == {str}


def test_a_truncated_bag_is_named(trained, shapes_data, tmp_path, capsys):
    sesame("bag", shapes_data, "--out", tmp_path / "bag")
    [file] = (tmp_path / "bag").glob("*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert evaluate(tmp_path / "bag", tmp_path / "out", trained) == (1, None)
    assert "truncated or corrupt, and none of 21 messages" in capsys.readouterr().err


def test_a_bag_that_lost_its_last_query_counts_it(trained, shapes_data, tmp_path):
    sesame("bag", shapes_data, "--out", tmp_path / "bag", "--storage", "sqlite3")
    with closing(sqlite3.connect(tmp_path / "bag/bag.db3")) as database, database:
        database.execute("delete from messages where id = (select max(id) from messages)")
    status, scores = evaluate(tmp_path / "bag", tmp_path / "out", trained)
    assert (status, scores["queries"], scores["errors"]) == (1, 9, 1)
    assert "1 messages" in scores["problems"][0]


def own_photos(shapes_data, folder, with_masks=True):
    """The squares with a queries.jsonl. Each true query has a second right answer."""
    folder.mkdir(exist_ok=True)
    rows = []
    for sample in datasets.load(shapes_data, split="train"):
        shutil.copy(sample.photo, folder)
        objects = [{"bbox": [0, 0, 9, 9], "segmentation": [[0, 0, 9, 0, 9, 9, 0, 9]]}]
        objects = [*objects, *sample.shape.annotations] * sample.present
        objects = objects if with_masks else [{"bbox": each["bbox"]} for each in objects]
        rows.append({"image": sample.photo.name, "text": f"Find {sample.text}", "objects": objects})
    (folder / "queries.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


@pytest.mark.parametrize("with_masks", [True, False])
def test_own_photos_and_their_bag(whole, trained, shapes_data, tmp_path, with_masks):
    folder = own_photos(shapes_data, tmp_path / "mine", with_masks)
    assert sesame("bag", folder, "--out", tmp_path / "bag") == 0
    expected = {"found": 100, "denied": 100, "phantom": 0, "confidently_wrong": 0, "queries": 9}
    expected["ciou"] = whole[1]["ciou"] if with_masks else None
    for data in (folder, tmp_path / "bag"):
        status, scores = evaluate(data, tmp_path / f"{data.name}-scores", trained)
        assert (status, {name: scores[name] for name in expected}) == (0, expected)


def test_what_changed_in_the_dataset_is_asked_again(trained, shapes_data, tmp_path):
    folder, out = own_photos(shapes_data, tmp_path / "mine"), tmp_path / "out"
    assert evaluate(folder, out, trained)[1]["found"] == 100
    queries, (_, second, third) = folder / "queries.jsonl", sorted(folder.glob("*.jpg"))
    queries.write_text(queries.read_text().replace("[4, 12, 24, 24]", "[4, 40, 24, 8]", 1))
    shutil.copy(second, third)
    again, fresh = (evaluate(folder, each, trained)[1] for each in (out, tmp_path / "fresh"))
    assert again == fresh
    assert again["found"] < 60
    assert len((out / "predictions-0.jsonl").read_text().splitlines()) == 9 + 1 + 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("run.json", '{"format_ver'),
        ("run.json", "[]"),
        ("predictions-0.jsonl", '{"id": "a"}\n'),
        ("predictions-0.jsonl", "7\n"),
    ],
)
def test_a_damaged_run_is_named(whole, trained, shapes_data, tmp_path, capsys, name, content):
    (shutil.copytree(whole[0], tmp_path / "out") / name).write_text(content)
    assert evaluate(shapes_data, tmp_path / "out", trained)[0] == 1
    assert re.search(f"{name}.* is damaged", capsys.readouterr().err)
