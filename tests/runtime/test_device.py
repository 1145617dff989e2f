from types import SimpleNamespace

import psutil
import pytest
import torch

from sesame_ros.runtime.device import Runtime


@pytest.mark.parametrize(("is_integrated", "free"), [(1, 50), (0, 5)])
def test_a_gpu_that_shares_main_memory_can_use_the_page_cache(monkeypatch, is_integrated, free):
    properties = SimpleNamespace(is_integrated=is_integrated)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (5, 64))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=50))
    assert Runtime(torch.device("cuda"), torch.float16).free_bytes() == free
