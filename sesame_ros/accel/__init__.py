"""ONNX export and the runtimes that run the exported SAM encoder."""
