import pytest

from sesame_ros.engines.loading import choose_model
from sesame_ros.engines.presets import SHIPPED, CascadePreset, resolve
from sesame_ros.errors import SesameError
from sesame_ros.options import Options


def test_shipped_presets_resolve_however_they_are_typed():
    assert {"small", "sesame-small", "sesame-7b", "chain-7b"} <= SHIPPED.keys()
    for name in SHIPPED:
        assert resolve(name.upper().replace("-", "_")) == resolve(name)


def test_auto_says_why_it_chose_small():
    assert choose_model(Options("AUTO", device="cpu")) == ("small", "no GPU is in use")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_preset_as_people_save_it(tmp_path, encoding):
    text = "Engine: Cascade \r\n\r\nSAM-size:   256\r\ndetector: owner/Name\r\n"
    (tmp_path / "mine.YAML").write_bytes(text.encode(encoding))
    preset = resolve(str(tmp_path / "mine.YAML"))
    assert isinstance(preset, CascadePreset)
    assert (preset.sam_size, preset.detector) == (256, "owner/Name")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("engine: cascade\nsam_sise: 256", "sam_sise; did you mean sam_size"),
        ("engine: cascade\nsam_size: big", "sam_size should be a whole number"),
        ("engine: cascade\nsam: a/b\nSAM: c/d", "sam is given twice"),
        ("engine: sesame", "checkpoint is missing"),
        ("engine: other", "engine must be one of"),
        ("", "key: value"),
    ],
)
def test_a_bad_preset_names_its_fault(tmp_path, text, words):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(SesameError, match=words):
        resolve(str(tmp_path / "bad.yaml"))


def test_a_misspelt_model_or_option_is_named():
    with pytest.raises(SesameError, match="did you mean small"):
        resolve("smal")
    with pytest.raises(SesameError, match="quantize '2bit'"):
        Options(quantize="2bit")
