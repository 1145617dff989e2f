"""Each label format of the namer's detection sets gives the same questions."""

import numpy as np
import pytest
import yaml

from sesame_ros.errors import DataError
from sesame_ros.vision.images import write_image
from sesame_training.namer.detection_sets import DetectionSet, read_sets
from sesame_training.recipe import read_recipe

CORNERS = "<xmin>50</xmin><ymin>20</ymin><xmax>150</xmax><ymax>80</ymax>"
LABELS = {
    "box.txt": "0 0.5 0.5 0.5 0.6\r\n\r\n",
    "polygon.txt": "0 0.25 0.2 0.75 0.5 0.5 0.8",
    "corners.txt": "mug 50 20 150 80 difficult",
    "voc.xml": f"<a><object><name>mug</name><bndbox>{CORNERS}</bndbox></object></a>",
}
KEYS = {"source": "there", "licence": "MIT", "photos": "*.png", "labels": "labels/*", "most": 9}
CLASSES = {0: ["cup"], "mug": ["cup"], 1: ["hammer"], 2: ["door"]}


def read(folder, labels):
    (folder / "set/labels").mkdir(parents=True)
    for name, text in labels.items():
        (label := folder / "set/labels" / name).write_text(text)
        write_image(folder / f"set/{label.stem}.png", np.zeros((100, 200, 3), np.uint8))
    listed = {"set": KEYS | {"classes": CLASSES, "sparse": ["door"]}}
    (folder / "sets.yml").write_text(yaml.safe_dump(listed))
    return read_sets(folder / "sets.yml", folder)


def test_what_is_boxed_is_there_and_the_rest_is_absent_unless_sparse(tmp_path):
    photos = read(tmp_path, LABELS)
    assert len(photos) == len(LABELS)
    for photo in photos:
        cup, hammer = photo.questions
        assert (str(cup.expression), str(hammer.expression)) == ("cup", "hammer")
        assert cup.marks.places.tolist() == [pytest.approx([0.25, 0.2, 0.75, 0.8])]
        assert cup.present and not hammer.present


def test_a_broken_label_is_refused_and_a_missing_set_is_named(tmp_path, caplog):
    with pytest.raises(DataError, match="cannot read the detection sets"):
        read(tmp_path / "broken", {"a.txt": "0 0.5 0.5 0.5"})
    assert read(tmp_path / "empty", {}) == []
    assert "check out there" in caplog.text


def test_each_shipped_set_names_a_commit():
    with open(read_recipe("small").detection_sets) as file:
        assert all(
            "/tree/" in DetectionSet(**keys).source for keys in yaml.safe_load(file).values()
        )
