"""SAM, which draws the masks, with its ONNX export and TensorRT runner."""

from sesame_ros._moved import forward

__getattr__ = forward(__name__)
