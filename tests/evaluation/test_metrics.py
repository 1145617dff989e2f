from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.data import datasets
from sesame_ros.data.samples import (
    AnyOf,
    LabelledObject,
    Sample,
    StoredShape,
    by_photo,
    encode_mask,
)
from sesame_ros.errors import SesameError
from sesame_ros.evaluation.metrics import summarise
from sesame_ros.evaluation.predictions import score
from sesame_ros.vision.images import read_header


def strip(start, stop):
    return ((np.arange(10) >= start) & (np.arange(10) < stop))[None]


def sample(truth, present, photo="a", ignore=None, kind=""):
    shape = StoredShape(encode_mask(truth), None if ignore is None else encode_mask(ignore))
    return Sample("id", "set", Path(photo), "mug", present, shape, kind)


def answer(outcome, presence, mask=None, offer=None, size=(1, 10)):
    instances, alternatives = ([] if m is None else [Instance("x", 1, m)] for m in (mask, offer))
    return Answer(
        outcome,
        presence,
        instances=instances,
        alternatives=alternatives,
        image_height=size[0],
        image_width=size[1],
    )


def test_a_case_worked_out_on_paper():
    truth = strip(0, 4)
    pairs = [
        (sample(truth, True), answer(Outcome.FOUND, 0.95, strip(2, 6))),  # 2 of 6
        (sample(truth, True), answer(Outcome.UNCERTAIN, 0.45, truth)),  # 0 of 4
        (sample(truth, False, kind="object"), answer(Outcome.AMBIGUOUS, 0.95, truth)),  # 0 of 4
        (sample(truth, False, kind="attribute"), answer(Outcome.ABSENT, 0.05, offer=strip(0, 2))),
        (sample(truth, False, kind="attribute"), answer(Outcome.ABSENT, 0.05, offer=strip(0, 1))),
    ]
    scores = summarise([score(*pair) for pair in pairs])
    expected = {
        "phantom": 100 / 3,
        "denied": 200 / 3,
        "found": 0,
        "confidently_wrong": 40,
        "see": 60,
        "recall_true": 50,
        "recall_false": 200 / 3,
        "ciou": 100 * 2 / 14,
        "giou": 100 * (1 / 3 + 2) / 5,
        "correction_hit": 100 / 3,
        "correction_precision": 50,
        "decided": 80,
        "decided_accuracy": 75,
        "calibration_error": (2 * 0.45 + 0.55 + 2 * 0.05) / 5,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert scores["recall_false_by_kind"] == {"attribute": 100, "object": 0}
    assert scores["sweep"]["0"] == {"see": 50, "ciou": 20}
    assert scores["sweep"]["75"] == pytest.approx({"see": 62.5, "ciou": 100 / 9}, abs=1e-3)


def either_end(with_masks):
    ends = [((0, 0, 4, 1), strip(0, 4)), ((7, 0, 3, 1), strip(7, 10))]
    objects = (LabelledObject(box, (encode_mask(mask),) * with_masks) for box, mask in ends)
    return Sample("id", "set", Path("a"), "mug", True, AnyOf(tuple(objects)))


def test_any_one_of_several_objects_is_right():
    answers = [
        answer(Outcome.AMBIGUOUS, 0.9, strip(7, 10)),
        answer(Outcome.FOUND, 0.9, strip(0, 2)),
    ]
    answers += [answer(Outcome.FOUND, 0.9, strip(4, 7)), answer(Outcome.ABSENT, 0.1)]
    answers += [answer(Outcome.UNCERTAIN, 0.6, strip(0, 4))]
    scores = summarise([score(either_end(with_masks=True), each) for each in answers])
    assert (scores["found"], scores["confidently_wrong"], scores["giou"]) == (40, 40, 50)
    assert scores["intervals"] == {}  # one photo says nothing of the spread between photos


def test_boxes_alone_give_no_mask_scores():
    found = answer(Outcome.FOUND, 0.9, strip(0, 4))
    pairs = [(either_end(with_masks=False), found), (sample(strip(0, 0), False, "b"), found)]
    scores = summarise([score(*pair) for pair in pairs])
    assert (scores["found"], scores["phantom"]) == (100, 100)
    assert (scores["ciou"], scores["giou"], scores["sweep"]["50"]["ciou"]) == (None, None, None)


masks = st.lists(st.booleans(), min_size=10, max_size=10).map(lambda row: np.array([row]))


@given(st.lists(st.tuples(masks, masks, masks, st.booleans(), st.booleans()), min_size=1))
def test_see_and_ciou_equal_a_count_of_pixels(cases):
    predictions, right, shared, either = [], 0, 0, 0
    for number, (truth, mask, ignore, present, said) in enumerate(cases):
        given_ = answer(Outcome.FOUND, 0.9, mask) if said else answer(Outcome.ABSENT, 0.1)
        predictions.append(score(sample(truth, present, str(number % 3), ignore), given_))
        right += present == said
        for is_truth, is_mask, ignored in zip(truth[0], mask[0], ignore[0], strict=True):
            sides = [is_truth and present, is_mask and said]
            shared += all(sides) and not ignored
            either += any(sides) and not ignored
    scores = summarise(predictions)
    assert scores["see"] == pytest.approx(100 * right / len(cases), abs=1e-3)
    assert scores["ciou"] == (pytest.approx(100 * shared / either, abs=1e-3) if either else None)


@pytest.mark.parametrize("present", [True, False])
def test_an_error_is_wrong_whatever_the_truth(present):
    asked = sample(strip(0, 4), present)
    scores = summarise([score(asked, Answer.failed(SesameError("broken"), asked.query))])
    assert (scores["errors"], scores["see"], scores["giou"]) == (1, 0, 0)


def test_intervals_resample_photos_and_not_queries():
    def width(photos):
        pairs = [
            (sample(strip(0, 4), k < 50, str(k * photos // 100)), answer(Outcome.ABSENT, 0.1))
            for k in range(100)
        ]
        return np.ptp(summarise([score(*pair) for pair in pairs])["intervals"].get("see", np.nan))

    assert width(100) == pytest.approx(20, abs=3)  # 2 x 1.96 x sqrt(0.25 / 100)
    assert width(20) == pytest.approx(44, abs=6)
    assert np.isnan(width(5))  # too few to show how photos vary


@pytest.mark.slow
def test_the_truth_scores_100_on_the_slice_and_always_yes_50_4(shared):
    perfect, yes = [], []
    for photo, group in by_photo(datasets.load(shared / "data")):
        size = read_header(photo)[1::-1]
        for each in group:
            mask = each.shape.draw(*size)[0]
            found = answer(Outcome.FOUND, 1.0, mask, size=size)
            corrected = answer(Outcome.ABSENT, 0.0, offer=mask, size=size)
            perfect.append(score(each, found if each.present else corrected))
            yes.append(perfect[-1] if each.present else score(each, found))
    scores = summarise(perfect)
    assert (scores["queries"], scores["photos"]) == (1023, 110)
    assert {scores[name] for name in ("see", "ciou", "giou", "correction_hit")} == {100}
    assert (scores["denied"], scores["phantom"], scores["found"]) == (100, 0, 100)
    assert round(summarise(yes)["see"], 1) == 50.4
