"""The photos that `finetune` scores itself on."""

import json

import numpy as np
import pytest

from sesame_ros.vision.images import write_image
from sesame_training.recipe import read_recipe
from sesame_training.validation import hold_out


def held_out(root, views, classes=None, limit=200):
    """`views` gives each photo's name the seed of what it shows."""
    images, annotations = [], []
    for number, (name, seed) in enumerate(views.items()):
        pixels = np.random.default_rng(seed).integers(250, size=(24, 32, 3), dtype=np.uint8)
        write_image(root / "images" / f"{name}.png", pixels + number % 5)
        images.append({"id": number, "file_name": f"{name}.png"})
        ids = {"id": number, "image_id": number, "category_id": (classes or {}).get(name, 0)}
        annotations.append(ids | {"segmentation": [[2, 2, 20, 2, 20, 20]]})
    categories = [{"id": 0, "name": "mug"}, {"id": 1, "name": "drill"}]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (root / "annotations.json").write_text(json.dumps(content))
    samples, withheld = hold_out(read_recipe("finetune", [f"validation.limit={limit}"]), root)
    assert {sample.photo for sample in samples} <= withheld
    return {str(path.relative_to(root / "images").with_suffix("")) for path in withheld}


@pytest.mark.parametrize(
    ("form", "looks_alike"),
    [
        ("walk{video}_frame_{frame:04}", False),
        ("room{video}_{frame}", False),
        ("{video}/{frame:03}", False),
        ("walk{video}_mp4-{frame}_jpg.rf.{frame}a{video}f", False),
        ("IMG_{video}_jpg.rf.{frame}af", False),
        ("IMG_{video}{frame}", True),
        ("{frame}{frame}{video}{frame}", True),
    ],
)
def test_a_video_is_held_out_whole(tmp_path, form, looks_alike):
    videos = [[form.format(video=v, frame=f) for f in range(5)] for v in range(4)]
    views = {
        name: v if looks_alike else 10 * v + f
        for v, names in enumerate(videos)
        for f, name in enumerate(names)
    }
    assert held_out(tmp_path, views, limit=2) in map(set, videos)


def test_a_fifth_of_unrelated_photos_is_held_out(tmp_path):
    assert len(held_out(tmp_path, {f"IMG_{n:04}": n for n in range(20)})) == 4


def test_one_video_gives_no_scores(tmp_path, caplog):
    assert not held_out(tmp_path, {f"frame-{n}ns": n for n in range(10)})
    assert "too few videos" in caplog.text


def test_the_only_video_of_a_class_is_trained_on(tmp_path):
    views = {f"{name}_{n}": ord(name) * 9 + n for name in "ab" for n in range(5)}
    assert not held_out(tmp_path, views, {name: 1 for name in views if name[0] == "a"})
