"""`sesame data`: what it writes must read back as a benchmark."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import tiny
from disks import contents, full_disk
from helpers import chat_server, sesame
from sesame_ros.data import datasets
from sesame_ros.runtime.files import claiming
from sesame_training.data import box_masks
from sesame_training.recipe import read_recipe


@pytest.fixture
def data(tmp_path):
    return tiny.every_source(tmp_path, read_recipe("finetune"))


@pytest.fixture
def make(data, capsys):
    def run(job, source, *flags, out="refer_seg/made"):
        status = sesame("data", job, data / source, "--out", data / out, *flags)
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def made(data):
    return datasets.load(data, ["made"], "train")


def test_an_llm_writes_false_premises_and_a_stopped_run_resumes(data, make):
    good = [{"false": "Purple  box", "kind": "attribute"}, {"false": "green box"}]
    replies = iter([f"```json\n{json.dumps(good)}\n```", 401, "No.", "[1, 2]"])
    with chat_server(lambda _: next(replies)) as (url, requests):
        job = "false-premises", "refer_seg/fprefcoco", "--llm-url", url, "--llm-model", "writer"
        assert "401" in make(*job)
        counts = make(*job)
        assert len(requests) == 4  # of four photos, two have the same phrases; one request failed
        replies = iter([json.dumps(good)] * 2)
        assert make(*job)["dropped_unparseable"] == 0  # refusals were not kept
    assert counts == {"true": 8, "false": 2, "dropped_unparseable": 4, "dropped_still_true": 2}
    false = next(sample for sample in made(data) if not sample.present)
    assert (false.text, false.correction, false.kind) == ("purple box", "red box", "attribute")
    assert "model-labelled" in (data / "refer_seg/made/origin.json").read_text()


def test_a_local_models_babble_is_dropped_and_counted(data, make):
    counts = make("false-premises", "refer_seg/fprefcoco", "--llm-model", tiny.llama(data / "llm"))
    assert (counts["false"], counts["dropped_unparseable"]) == (0, 8)


def test_an_lmm_sees_the_photo_and_writes_for_reason_seg(data, make):
    reply = json.dumps({"question": "What can fly?", "answer": "Nothing here flies."})
    with chat_server(lambda _: reply) as (url, requests):
        flags = "--llm-url", url, "--llm-model", "writer"
        make("reason-seg", "reason_seg/ReasonSeg", *flags, out="new/reason_seg/ReasonSeg")
    assert requests[0]["messages"][0]["content"][1]["image_url"]["url"].startswith("data:image")
    last = datasets.load(data / "new", ["ReasonSeg"], "train")[-1]
    assert (last.text, last.present, last.photo.exists()) == ("What can fly?", False, True)


def test_unrelated_negatives_come_from_another_sort_of_thing(data, make):
    make("unrelated", "refer_seg/fprefcoco")
    false = [sample for sample in made(data) if not sample.present]
    assert {sample.kind for sample in false} == {"unrelated"}
    assert {s.text for s in false if s.photo.stem.endswith("0")} == {"blue box", "red box"}


def test_semantic_data_from_a_coco_file(data, make):
    make("semantic", "refer_seg/fprefcoco/instances.json", "--photos", data / "coco/train2017")
    first = {s.text.removeprefix("the "): (s.present, s.shape.area) for s in made(data)[:2]}
    assert first == {"box": (True, 1152), "ball": (False, 0)}


def test_semantic_data_from_label_maps(data, make):
    values, photos = np.zeros((48, 64), np.uint8), data / "coco/train2017"
    values[:10] = 2
    (data / "maps").mkdir()
    Image.fromarray(values).save(data / "maps" / f"{min(photos.iterdir()).stem}.png")
    (data / "names.txt").write_bytes(b"\xef\xbb\xbfBackground\r\n Sofa, couch\r\nWall \r\n\r\n")
    make("semantic", "maps", "--photos", photos, "--classes", data / "names.txt")
    areas = {sample.text.removeprefix("the "): sample.shape.area for sample in made(data)}
    assert areas == {"wall": 640, "sofa": 0}


def test_sam_draws_the_masks_of_a_file_with_boxes_alone(data, make, tiny_sam, monkeypatch):
    monkeypatch.setattr(box_masks, "SAM", str(tiny_sam))
    labels = json.loads((data / "refer_seg/fprefcoco/instances.json").read_text())
    labels["annotations"] = [each | {"segmentation": []} for each in labels["annotations"][:1]]
    (data / "boxes.json").write_text(json.dumps(labels))
    assert make("semantic", "boxes.json", "--photos", data / "coco/train2017")["true"] == 1
    mask = next(sample for sample in made(data) if sample.present).shape.draw(48, 64)[0]
    assert mask.sum() == mask[12:36, 4:28].sum() > 0
    assert "1 masks model-labelled" in (data / "refer_seg/made/origin.json").read_text()


def test_a_full_disk_leaves_the_dataset_as_it_was(data, make):
    make("unrelated", "refer_seg/fprefcoco")
    before = contents(data / "refer_seg/made")
    with full_disk(300):
        assert "File too large" in make("unrelated", "refer_seg/fprefcoco", "--per-photo", 1)
    assert contents(data / "refer_seg/made") == before


def test_a_second_job_in_one_folder_is_refused(data, make):
    with claiming(data / "refer_seg/made"), ThreadPoolExecutor() as other:
        assert "another process" in other.submit(make, "unrelated", "refer_seg/fprefcoco").result()


def test_held_out_photos_are_removed_under_their_2017_names(data, make):
    rows = [{"image": f"{number:012d}.jpg"} for number in range(4)]
    (data / "chats.json").write_text(json.dumps(rows))
    job = "remove-leaks", "chats.json", "--data", data
    assert make(*job, out="clean.json") == {"kept": 3, "removed": 1}
    assert json.loads((data / "clean.json").read_text()) == rows[:3]
    assert "already exists" in make(*job, out="clean.json")


def test_a_dataset_is_never_written_over(make):
    assert "not empty" in make("unrelated", "refer_seg/fprefcoco", out="reason_seg")
