"""Label maps and their lists of classes, as labelling tools and people write them."""

import numpy as np
import pytest
from PIL import Image

from sesame_ros.data.samples import CocoShape
from sesame_ros.errors import DataError
from sesame_training.data.class_lists import read_class_list
from sesame_training.data.label_maps import read_label_maps

VALUES = np.zeros((40, 60), np.uint8)
VALUES[5:15, 5:15], VALUES[20:35, 30:50] = 1, 2
PALETTE = np.array([[0, 0, 0], [250, 50, 83], [52, 209, 183]], np.uint8)
CVAT = "# label:color_rgb:parts:actions\n7 up:52,209,183::\nbackground:0,0,0::\ntea_mug:250,50,83::"


def paletted(values, palette):
    (image := Image.fromarray(values)).putpalette(palette.tobytes())
    return image


MAPS = {
    "values": Image.fromarray(VALUES),
    "deep": Image.fromarray(VALUES.astype(np.uint16)),
    "grey": Image.fromarray(np.dstack([VALUES] * 3)),
    "palette": paletted(VALUES, PALETTE),
    "shrunk": paletted(2 - VALUES, PALETTE[::-1]),
    "colour": Image.fromarray(PALETTE[VALUES]),
    "clear": Image.fromarray(np.dstack([PALETTE[np.maximum(VALUES, 1)], VALUES.clip(0, 1) * 255])),
}


@pytest.fixture
def read(tmp_path):
    def run(kind, text, name="classes.txt", first=None, map_name="maps/a.png"):
        for path, image in (("photos/a.jpg", MAPS["colour"]), (map_name, MAPS[kind])):
            (tmp_path / path).parent.mkdir(exist_ok=True, parents=True)
            image.save(tmp_path / path)
        (tmp_path / name).write_bytes(text.encode())
        classes = read_class_list(tmp_path / name, first)
        [photo] = read_label_maps((tmp_path / map_name).parent, tmp_path / "photos", classes)
        return {
            name: CocoShape(tuple(parts)).draw(40, 60)[0].tolist()
            for name, parts in photo.classes.items()
        }

    return run


RIGHT = {"tea mug": (VALUES == 1).tolist(), "7 up": (VALUES == 2).tolist()}


@pytest.mark.parametrize("kind", ["values", "deep", "grey", "palette"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labelmap.txt", "background:0,0,0::\ntea_mug:250,50,83::\n7 up:52,209,183::\n"),
        ("_classes.csv", 'Pixel Value, Class\r\n0, background\r\n2, 7 up\r\n1, "tea-mug"\r\n,\r\n'),
        ("labels.txt", "__ignore__\n_background_\ntea mug\n7 up"),
        ("a.txt", "# mine\n__background__\nTea mug\n7 up"),
        ("a.txt", "1\ttea mug\n2: 7 up\n-1: ignore"),
        ("a.txt", "1 tea mug\n2 7 up"),
        ("a.txt", "7 up 2\ntea mug 1"),
        ("a.txt", "Idx\tRatio\tTrain\tVal\tName\n2\t0.1\t9\t1\t7 up\n1\t0.2\t5\t1\ttea mug, cup"),
        ("a.csv", 'My classes;\n"name";"id"\n"7 up";"2"\n"tea mug";"1"'),
        ("a.csv", '"7 up",2\n"tea mug, cup",1'),
        ("a.csv", "class\nbackground\ntea mug\n7 up"),
        ("a.csv", "Wert;Klasse\n1;tea mug\n2;7 up"),
        ("a.csv", "id,name\n1.0,tea mug\n2.0,7 up"),
        ("a.json", '{"7 up": 2, "tea mug": 1}'),
        ("a.yaml", "names:\n  2: 7 up\n  1: tea mug"),
    ],
)
def test_maps_of_values(read, kind, name, text):
    assert read(kind, text, name) == RIGHT


@pytest.mark.parametrize("kind", ["colour", "clear", "palette", "shrunk"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labelmap.txt", CVAT),
        ("label_colors.txt", "52 209 183\t7 up\n250 50 83\t\ttea_mug\n0 0 0 Void"),
        ("class_dict.csv", "name, b, g, r\n7 up, 183, 209, 52\ntea mug, 83, 50, 250"),
        ("a.csv", 'id,color,label\n1,"(250, 50, 83)",tea mug\n2,#34D1B7,7 up'),
        ("a.txt", "7 up: #34d1b7\ntea mug: 250,50,83"),
        (
            "a.json",
            '[{"name": "7 up", "color": "#34d1b7"}, {"name": "tea mug", "color": "#fa3253"}]',
        ),
    ],
)
def test_maps_of_colours(read, kind, name, text):
    assert read(kind, text, name) == RIGHT


def test_superviselys_machine_masks(read):
    text = '{"7 up": [2, 2, 2], "tea mug": [1, 1, 1]}'
    assert read("grey", text, "colors.json", map_name="masks_machine/a.jpg.png") == RIGHT


def test_roboflows_masks_lie_beside_their_photos(read):
    assert read("values", "tea mug\n7 up", first=1, map_name="photos/a_mask.png") == RIGHT


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("values", "tea mug\n7 up", "the value 2, which"),
        ("values", "tea mug\n7 up\ndrill", "0 is 'tea mug'.* looks like the background"),
        ("values", CVAT, "0 is '7 up'"),
        ("colour", "background\ntea mug\n7 up", "gives its classes no colours"),
        ("colour", CVAT.replace("52,209,183", "183,209,52"), "the colour 52,209,183"),
        ("colour", f"{CVAT}\ndrill:250,50,83::", "drill and tea mug one colour"),
        ("values", "1: mug\ndrill", "not every line"),
        ("values", "1: mug\n1: drill", "two classes have the value 1"),
        ("values", "1\t0.5\tmug", "more columns"),
        ("values", "name,id,trainId\nmug,1,2", "two columns could give the value"),
        ("values", "id,name\n#N/A,mug\n2,drill", "'#N/A' is not a whole number"),
        ("values", "# none", "no class name"),
    ],
)
def test_a_class_never_gets_anothers_pixels(read, kind, text, cause):
    with pytest.raises(DataError, match=cause):
        read(kind, text)


def test_maps_of_instances_are_not_taken_for_classes(read):
    with pytest.raises(DataError, match="give the export's SegmentationClass"):
        read("colour", CVAT, map_name="SegmentationObject/a.png")
