from collections import Counter

import pytest

import tiny
from sesame_ros.data import datasets
from sesame_ros.errors import DataError
from sesame_training.mixture import Mixture
from sesame_training.recipe import SHIPPED, read_recipe


def test_draws_follow_the_papers_ratios(tmp_path):
    recipe = read_recipe("paper-referring")
    mixture = Mixture(recipe, tiny.every_source(tmp_path, recipe), own_answers=None)
    items = [mixture.draw(number) for number in range(4000)]
    shares = Counter(item.source.weight for item in items)
    assert [shares[weight] / 4000 for weight in (7, 2, 1)] == pytest.approx(
        [0.7, 0.2, 0.1], abs=0.02
    )
    for weight, true_share in ((7, 0.9), (1, 0)):
        said = [e.present for i in items if i.source.weight == weight for e in i.exchanges]
        assert sum(said) / len(said) == pytest.approx(true_share, abs=0.015)


def test_a_photo_that_another_dataset_holds_out_is_never_drawn(tmp_path):
    data, other = tiny.dataset(tmp_path / "data"), tiny.dataset(tmp_path / "other", ["testA"])
    (other / "refer_seg/fprefcoco").rename(data / "refer_seg/refcocog")
    mixture = Mixture(read_recipe(str(tiny.recipe(tmp_path, "a/b", "a/c"))), data, None)
    trainable = sorted({sample.photo for sample in datasets.load(data, split="train")})
    assert {mixture.draw(number).photo for number in range(100)} == set(trainable[1:])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("learning_rat=1", "learning_rat.*learning_rate"),
        ("lora.rnak=4", "rnak"),
        ("mixture.0.true_shar=1", "true_shar"),
        ("mixture.0.true_share=2", "true_share"),
        ("steps=many", "steps"),
        ("batch=0", "batch"),
        ("mixture.9.weight=1", "mixture.9"),
    ],
)
def test_a_mistake_is_named(change, named):
    with pytest.raises(DataError, match=named):
        read_recipe("sesame-small", [change])


def test_a_recipe_as_people_save_it(tmp_path):
    text = SHIPPED["sesame-small"].read_text().replace("learning_rate", "Learning-Rate")
    (tmp_path / "mine.YAML").write_text("\n" + text.replace("\n", " \r\n\r\n"), "utf-8-sig")
    assert read_recipe(str(tmp_path / "mine.YAML")) == read_recipe("sesame-small")
