"""SAM, which draws the masks, with its ONNX export and TensorRT runner."""
