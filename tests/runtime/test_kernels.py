import pytest
import torch

from sesame_ros.runtime import attention
from sesame_ros.runtime.int8 import Int8Linear


def test_attention_by_products_equals_the_fused_kernel(monkeypatch):
    generator = torch.Generator().manual_seed(0)
    query, key, value = torch.randn(3, 5, 700, 8, generator=generator)
    bias = torch.randn(5, 700, 700, generator=generator)
    monkeypatch.setattr(attention, "products_win", lambda *_: True)
    torch.testing.assert_close(
        attention.attend(query, key, value, bias.__getitem__),
        torch.nn.functional.scaled_dot_product_attention(query, key, value, bias),
    )


@pytest.mark.skipif(not torch.cpu._is_vnni_supported(), reason="int8 is used only with VNNI")
@torch.inference_mode()
def test_an_int8_layer_is_close_to_its_source():
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(64, 32), torch.randn(2, 20, 64)
    torch.testing.assert_close(Int8Linear(linear)(inputs), linear(inputs), atol=0.03, rtol=0)
