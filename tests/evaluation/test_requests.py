"""A requests.jsonl, scored by kind on an engine whose every answer is known."""

import json

import numpy as np
import pytest

from blobs import BlobEngine, table
from sesame_ros.data import sources
from sesame_ros.data.queries import depth_beside
from sesame_ros.errors import DataError
from sesame_ros.evaluation import runner
from sesame_ros.evaluation.predictions import PredictionFiles
from sesame_ros.vision.images import write_image

LEFT, RIGHT = [40, 100, 41, 41], [280, 100, 41, 41]


def scores(folder, *rows):
    write_image(folder / "a.png", table(("red", "mug", 60, 120, 20), ("red", "mug", 300, 120, 20)))
    lines = (json.dumps({"image": "a.png", **row}) for row in rows)
    (folder / "requests.jsonl").write_text("\r\n\r\n".join(lines))
    source, files = sources.from_folder(folder, [], "", None), PredictionFiles(folder)
    runner.predict(BlobEngine, source, files)
    return runner.evaluate(source, runner.collect(source, files), {})


def test_each_kind_counts_right_and_confidently_wrong_answers(tmp_path):
    result = scores(
        tmp_path,
        {"text": "the second mug", "kind": "Ordinal ", "boxes": [RIGHT]},
        {"text": "the third mug", "kind": "ordinal", "boxes": []},
        {"text": "the left mug", "kind": "ordinal", "boxes": RIGHT},
        {"text": "the box", "kind": "object", "boxes": [LEFT]},
        {"text": "how many mugs?", "kind": "question", "boxes": [LEFT, RIGHT], "answer": 2},
        {"text": "how many mugs?", "kind": "question", "boxes": [LEFT, RIGHT], "answer": "three"},
        {"text": "is there a mug?", "kind": "question", "boxes": [LEFT, RIGHT], "answer": "Yes"},
    )
    counts = {kind: (of["right"], of["wrong"]) for kind, of in result["by_kind"].items()}
    assert counts == {"all": (4, 3), "object": (0, 1), "ordinal": (2, 1), "question": (2, 1)}
    assert (result["wrong_object"], result["missed"]) == pytest.approx((100 / 6, 100 / 6), abs=1e-3)


def test_depth_beside_a_photo_needs_its_camera(tmp_path):
    import cv2

    assert depth_beside(tmp_path / "a.png", 8, 6) is None
    cv2.imwrite(str(tmp_path / "a-depth.png"), np.full((6, 8), 1500, np.uint16))
    with pytest.raises(DataError, match=r"a-camera\.json"):
        depth_beside(tmp_path / "a.png", 8, 6)
    (tmp_path / "a-camera.json").write_text('{"k": [8, 0, 3.5, 0, 8, 2.5, 0, 0, 1]}')
    assert depth_beside(tmp_path / "a.png", 8, 6).metres[0, 0] == pytest.approx(1.5)
