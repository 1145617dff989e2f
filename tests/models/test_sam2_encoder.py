import pytest
import torch
import transformers as hf

from sesame_ros.models.sam2.encoder import encode


@pytest.mark.parametrize("windows", [[8, 4, 14, 7], [8, 4, 16, 8]], ids=["tiny", "large"])
@torch.inference_mode()
def test_features_equal_those_of_transformers(windows):
    trunk = hf.Sam2HieraDetConfig(
        hidden_size=8,
        embed_dim_per_stage=[8, 16, 32, 64],
        blocks_per_stage=[1, 2, 3, 2],
        global_attention_blocks=[5],
        window_size_per_stage=windows,
        initializer_range=0.2,
    )
    vision = hf.Sam2VisionConfig(backbone_config=trunk, backbone_channel_list=[64, 32, 16, 8])
    hf.set_seed(0)
    network = hf.Sam2Model(hf.Sam2Config(vision_config=vision)).eval()
    pixels = torch.randn(1, 3, 448, 448)
    fine, _, coarse = network.vision_encoder(pixels).fpn_hidden_states
    ours = encode(network, pixels)
    torch.testing.assert_close(ours.coarse, coarse, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(ours.fine, network.mask_decoder.conv_s0(fine), atol=1e-4, rtol=1e-3)
