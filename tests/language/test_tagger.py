import numpy as np
import pytest
import torch

from sesame_ros.errors import SesameError
from sesame_ros.evaluation.commands import is_right, read_commands, score_commands
from sesame_ros.language.tagger import FILE_NAME, Lexicon, Tagger
from sesame_training.commands.run import Network, save_tagger


def test_numpy_computes_what_torch_trained(tmp_path):
    torch.manual_seed(0)
    vectors = np.random.default_rng(0).integers(-90, 90, (4, 64), dtype=np.int8)
    network, lexicon = (
        Network(8).half().float().eval(),
        Lexicon(["[UNK]", "a", "mug", "##s"], vectors),
    )
    save_tagger(network, lexicon, ["a"], tmp_path)
    words = ["a", "mugs", "xyz"]
    inputs = torch.tensor(np.stack([lexicon(word) for word in words]))
    expected = network(inputs[None], torch.tensor([[1, 0, 0]]))
    for ours, logits in zip(Tagger(tmp_path)(words), expected, strict=True):
        assert np.allclose(ours, logits[0].softmax(-1).detach().numpy(), atol=1e-5)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"cut")
    with pytest.raises(SesameError, match=FILE_NAME):
        Tagger(tmp_path)


def test_the_measure_wants_the_head_noun_first_and_no_verb():
    assert is_right("the red t-shirt on the bed", "t-shirt")
    assert not is_right("the kitchen and take the glass", "glass")
    assert not is_right("robbie find keys", "keys")


def test_commands_that_training_held_out(shared):
    scores = score_commands(read_commands(shared / "data/commands/train.jsonl")[::4])
    assert scores["percent"] >= 95, scores["wrong"]
