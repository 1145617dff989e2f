import json
import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import tiny
from sesame_ros.data import datasets
from sesame_ros.data.samples import CocoShape, decode_mask, encode_mask
from sesame_ros.errors import DataError

REFS = "refs(berkeley_exclude_unified).p"


@pytest.fixture
def folder(tmp_path):
    return tiny.dataset(tmp_path) / "refer_seg/fprefcoco"


def load(folder, names=("fprefcoco",)):
    return datasets.load(folder.parents[1], names)


def ref(sentences, **more):
    return {"ref_id": 0, "ann_id": 0, "image_id": 0, "split": "val", "sentences": sentences} | more


def test_a_false_premise_keeps_its_intended_object(folder):
    true, false = load(folder, [" FP-RefCOCO"])[:2]
    assert (true.present, false.present, false.kind) == (True, False, "attribute")
    assert false.true_expressions == (true.text,)
    assert false.shape.draw(48, 64)[0].sum() == 24 * 24


def test_r_refcoco_negatives_have_no_object(folder):
    sentences = [{"sent": "box", "exist": True}, {"sent": "giraffe", "exist": False}]
    (folder / REFS).write_bytes(pickle.dumps([ref(sentences)]))
    assert [(s.present, s.kind, s.shape.area) for s in load(folder)] == [
        (True, "", 576),
        (False, "unrelated", 0),
    ]


def test_grefcoco_has_several_targets_or_none(folder):
    (folder / REFS).unlink()
    refs = [
        ref([{"sent": "both boxes"}], ann_id=[0, 1]),
        ref([{"sent": "the ball"}], ref_id=1, ann_id=[-1], no_target=True),
    ]
    (folder / "grefs(unc).json").write_text(json.dumps(refs))
    assert [(s.present, s.shape.draw(48, 64)[0].sum()) for s in load(folder)] == [
        (True, 1152),
        (False, 0),
    ]


def test_a_python_2_pickle(folder):
    text = pickle.dumps([ref([{"sent": "cafe"}])], protocol=0)
    (folder / REFS).write_bytes(text.replace(b"Vcafe\n", b"S'caf\\xc3\\xa9'\n"))
    assert load(folder)[0].text == "caf\u00e9"


def test_a_pickle_never_runs_code(folder):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    (folder / REFS).write_bytes(pickle.dumps([MakesAFolder()]))
    with pytest.raises(DataError, match="mkdir"):
        load(folder)
    assert not (folder / "ran").exists()


def test_reason_seg_with_an_ignore_region_in_windows_1252(tmp_path):
    def square(label, low, high):
        return {"label": label, "points": [[low, low], [high, low], [high, high], [low, high]]}

    label = {
        "text": ["What keeps caf\u00e9 warm?", "A second wording"],
        "is_sentence": True,
        "shapes": [square("Ignore", 2, 3), square("target", 0, 9), square("flag", 0, 15)],
        "false_premise_QA": [["What barks?", True, "No dog is here."]],
    }
    (folder := tmp_path / "reason_seg/ReasonSeg/val").mkdir(parents=True)
    (folder / "a.json").write_bytes(json.dumps(label, ensure_ascii=False).encode("cp1252"))
    true, false = datasets.load(tmp_path, ["reasonseg"])
    mask, ignore = true.shape.draw(20, 20)
    assert (mask.sum(), ignore.sum(), false.present) == (96, 4, False)
    assert true.query.raw
    assert "caf\u00e9" in true.query.text


@pytest.mark.parametrize(
    ("arguments", "cause"), [((["refcocoz"],), "there is fprefcoco"), (([], "test"), "'test'")]
)
def test_what_is_not_there_is_named(shapes_data, arguments, cause):
    with pytest.raises(DataError, match=cause):
        datasets.load(shapes_data, *arguments)


def test_uncompressed_run_lengths():
    shape = CocoShape(({"segmentation": {"size": [2, 3], "counts": [2, 2, 2]}},))
    assert shape.draw(2, 3)[0].tolist() == [[False, True, False]] * 2


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_a_mask_survives_json(mask):
    assert np.array_equal(decode_mask(json.loads(json.dumps(encode_mask(mask)))), mask)


@given(st.integers(1, 12))
def test_a_limit_takes_the_first_queries(shapes_data, limit):
    assert datasets.load(shapes_data, limit=limit) == datasets.load(shapes_data)[:limit]
