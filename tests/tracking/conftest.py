import pytest

from sesame_ros.runtime.device import Runtime
from sesame_ros.tracking.updates import MODEL


@pytest.fixture(scope="session")
def sam2():
    """The real model, at its smallest size."""
    from sesame_ros.models.sam2.model import Sam2

    return Sam2(MODEL, Runtime.choose("cpu", "float32"), 224)
