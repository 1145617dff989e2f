import pytest
import torch

from sesame_ros.engines.loading import choose_model, load_engine
from sesame_ros.engines.presets import SHIPPED, CascadePreset, resolve
from sesame_ros.errors import SesameError
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.revisions import revision_of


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


@pytest.mark.parametrize(
    ("options", "model"),
    [({}, "sesame-7b"), ({"objects": "mine"}, "small"), ({"backend": "onnxruntime"}, "small")],
)
def test_auto_on_a_large_gpu_picks_a_model_that_takes_the_options(options, model, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(Runtime, "free_bytes", lambda _: 80e9)
    assert choose_model(Options(device="cuda", **options))[0] == model


@pytest.mark.parametrize("model", ["sesame-7b", "chain-7b", "sesame-small", "owner/name"])
def test_taught_objects_are_refused_before_any_download(model, empty_hub):
    with pytest.raises(SesameError, match="cannot use taught objects"):
        load_engine(model, objects="mine")


def test_the_release_must_pass_a_self_check(release, empty_hub):
    """Under the release's name, the tiny checkpoint is a model that loads and answers wrongly."""
    empty_hub("tsunghanwu/SESAME", release)
    for _ in range(2):
        with pytest.raises(SesameError, match=r"sesame-7b: it failed its self-check.*cup"):
            load_engine("sesame-7b", device="cpu", tower=str(release.parent / "clip"))


def test_the_hub_models_that_the_shipped_weights_rely_on_are_pinned():
    for model in ("small", "sesame-small"):
        assert {len(revision_of(name)) for name in resolve(model).hub_models(Options())} == {40}


def test_a_stock_cascade_needs_only_its_own_parts(tmp_path):
    (tmp_path / "a.yaml").write_text("engine: cascade\ngrounder: stock\ngrounding_model: a/b")
    assert resolve(str(tmp_path / "a.yaml")).hub_models(Options()) == [
        "facebook/sam-vit-base",
        "a/b",
    ]


def test_a_misspelt_model_or_option_is_named():
    with pytest.raises(SesameError, match="did you mean small"):
        resolve("smal")
    with pytest.raises(SesameError, match="quantize '2bit'"):
        Options(quantize="2bit")
