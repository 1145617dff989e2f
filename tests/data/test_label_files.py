"""YOLO, Pascal VOC and LabelMe folders, as their tools lay them out."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from helpers import iou, sesame
from sesame_ros.data import datasets, exports
from sesame_ros.data.objects import read_objects
from sesame_ros.errors import DataError

pytest.importorskip("supervision")

BOX, CORNERS = (10, 20, 40, 30), [[10, 20], [50, 20], [50, 50], [10, 50]]
YOLO, NAMES = "1 0.15 0.35 0.2 0.3\n", "drill\nSoup_Can\n"
VOC = """<annotation><filename>old name.jpg</filename>
<size><width>200</width><height>100</height></size><object><name>Soup_Can</name>
<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>50</xmax><ymax>50</ymax></bndbox></object>
</annotation>"""


def labelme(*shapes):
    content = {"imagePath": "..\\a.jpg", "imageWidth": 200, "imageHeight": 100}
    return json.dumps(content | {"shapes": [{"label": "Soup_Can"} | each for each in shapes]})


def lay_out(root, files):
    """None stands for a photo."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (200, 100)).save(root / name)
        else:
            (root / name).write_text(text, "utf-8")
    return root


LAYOUTS = {
    "ultralytics": {
        "data.yaml": "path: /elsewhere\nnames:\n  1: Soup_Can\n  0: no",
        "images/val/a.jpg": None,
        "labels/val/a.txt": YOLO,
        "images/train/a.jpg": None,
        "labels/train/a.txt": "0 0.5 0.5 0.1 0.1",
    },
    "roboflow": {
        "data.yaml": "val: ../valid/images\nnames: ['drill', 'Soup_Can']",
        "valid/images/a.rf.1.jpg": None,
        "valid/labels/a.rf.1.txt": YOLO,
        "README.roboflow.txt": "about",
    },
    "pose": {
        "data.yaml": "kpt_shape: [2, 2]\nnames: [drill, Soup_Can]",
        "images/a.jpg": None,
        "labels/a.txt": f"{YOLO.strip()} 0.1 0.3 0.2 0.4",
    },
    "label studio": {"classes.txt": NAMES, "images/a.HEIC": None, "labels/a.txt": f"\ufeff{YOLO}"},
    "labelimg": {"classes.txt": NAMES, "a.JPG": None, "a.txt": YOLO, "not yet labelled.jpg": None},
    "cvat": {
        "obj.names": NAMES,
        "train.txt": "data/obj_train_data/a.png",
        "obj_train_data/a.png": None,
        "obj_train_data/a.txt": YOLO,
    },
    "voc": {
        "JPEGImages/a.jpg": None,
        "JPEGImages/b.jpg": None,
        "SegmentationClass/a.png": None,
        "Annotations/a.xml": VOC,
        "Annotations/b.xml": VOC.replace("11", "1"),
        "ImageSets/Main/val.txt": "a\n",
        "ImageSets/Main/train.txt": "b\n",
    },
    "labelme": {
        "a.jpg": None,
        "labels/a.json": labelme({"shape_type": "rectangle", "points": [[50, 50], [10, 20]]}),
    },
}


@pytest.mark.parametrize("tool", LAYOUTS)
def test_each_tools_folder(tmp_path, tool):
    true, *false = datasets.load(lay_out(tmp_path, LAYOUTS[tool]))
    assert (true.text, true.boxes, true.has_masks) == ("the soup can", [BOX], False)
    assert [each.present for each in false] == [False] * (tool not in ("voc", "labelme"))
    assert "Segmentation" not in str(true.photo)


def test_teaching_from_a_yolo_folder(tmp_path):
    assert sesame("teach", lay_out(tmp_path / "d", LAYOUTS["cvat"]), "--out", tmp_path / "o") == 0
    [can] = read_objects(tmp_path / "o")
    assert (can.name, can.views[0].shape) == ("soup can", (30, 40, 3))


def test_a_yolo_box_among_polygons_is_no_mask_and_a_photo_with_no_file_is_empty(tmp_path):
    lines = f"0 0.5 0.5 1 0.5 1 1\n\n{YOLO}"
    files = {
        "classes.txt": NAMES,
        "labels/a.txt": lines,
        "images/a.jpg": None,
        "images/b.jpg": None,
    }
    labelled, empty = exports.read_folder(lay_out(tmp_path, files)).photos
    drill, can = labelled.objects
    assert (drill.area, can.parts) == (pytest.approx(2500, rel=0.05), ())
    assert empty.absent == ["drill", "soup can"]


def test_labelmes_shapes(tmp_path):
    Image.new("L", (40, 30), 1).save(patch := io.BytesIO(), "PNG")
    mask = base64.b64encode(patch.getvalue()).decode()
    shapes = [
        {"points": CORNERS},
        {"shape_type": "mask", "points": [[10, 20], [49, 49]], "mask": mask},
        {"shape_type": "polygon", "points": CORNERS[:3], "group_id": 0},
        {"shape_type": "polygon", "points": [*CORNERS[2:], CORNERS[0]], "group_id": 0},
        {"shape_type": "circle", "points": [[100, 50], [100, 80]], "label": "ball"},
        {"shape_type": "point", "points": [[5, 5]], "label": "pin"},
    ]
    export = exports.read_folder(lay_out(tmp_path, {"a.jpg": None, "a.json": labelme(*shapes)}))
    *cans, ball = export.photos[0].objects
    (truth := np.zeros((100, 200), bool))[20:50, 10:50] = True
    assert [iou(each.mask(100, 200), truth) > 0.94 for each in cans] == [True] * 3
    assert ball.area == pytest.approx(np.pi * 30**2, rel=0.05)
    assert export.photos[0].absent == []  # the pin is there, though it has no area


@pytest.mark.parametrize(
    ("tool", "changes", "cause"),
    [
        ("labelimg", {"a.txt": "2 0.5 0.5 0.1 0.1"}, r"a\.txt: class 2 has no name"),
        ("labelimg", {"a.txt": "1 30 35 40 30"}, r"1 in a\.txt.* outside"),
        ("labelimg", {"a.txt": "1 0.5"}, r"cannot read .*a\.txt"),
        ("labelimg", {"a.png": None}, "could be of"),
        ("labelimg", {"more/classes.txt": "Soup_Can\ndrill"}, "lists of classes that differ"),
        ("roboflow", {"valid/labels/b.txt": YOLO}, r"b\.txt has no photo"),
        ("voc", {"Annotations/a.xml": VOC.replace("200", "400")}, "are for 400x100"),
        ("voc", {"Annotations/a.xml": VOC[:-9]}, r"cannot read .*a\.xml"),
    ],
)
def test_wrong_labels_are_refused_by_name(tmp_path, tool, changes, cause):
    with pytest.raises(DataError, match=cause):
        datasets.load(lay_out(tmp_path, LAYOUTS[tool] | changes))
