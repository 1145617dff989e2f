import pytest
import torch

from sesame_training.cache import TensorCache


@pytest.mark.parametrize("zeros", [slice(2000, 3000), slice(2000, None)], ids=["middle", "end"])
def test_damaged_features_are_computed_again(tmp_path, zeros):
    (photo := tmp_path / "photo.jpg").write_bytes(b"pixels")
    cache = TensorCache(tmp_path / "cache", "an encoder")
    cache.write(photo, torch.ones(1000))
    assert torch.equal(cache.read(photo), torch.ones(1000))
    [file] = tmp_path.glob("cache/*/*")
    content = bytearray(file.read_bytes())
    content[zeros] = bytes(len(content[zeros]))
    file.write_bytes(content)
    assert cache.read(photo) is None
