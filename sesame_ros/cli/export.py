"""Export a model's SAM encoder to ONNX, and on a GPU with TensorRT, build and cache its engine."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from sesame_ros.cli.flags import add_model_flags, model_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("sam_encoder.onnx"), metavar="F.onnx")
    parser.add_argument("--float32", action="store_true", help="no float16 in the graph")
    add_model_flags(parser)


def run(args: Namespace) -> None:
    from sesame_ros.engines.loading import load_sam
    from sesame_ros.models.sam import onnx_export, tensorrt
    from sesame_ros.runtime.device import Runtime

    options = model_options(args)
    runtime = Runtime.choose(options.device, options.precision)
    on_gpu = runtime.device.type == "cuda"
    if options.sam_backend == "tensorrt":
        tensorrt.require_tensorrt(runtime.device)
    sam = load_sam(options, runtime if on_gpu else Runtime.choose("cpu", "float32"))
    onnx_export.export_encoder(sam, args.out, half=not args.float32)
    print(f"Wrote {args.out}, for {sam.size} px")
    if on_gpu and find_spec("tensorrt"):
        path = tensorrt.accelerate(sam, args.out, half=not args.float32)
        print(f"The engine is {path}; use sam_backend:=tensorrt")
    else:
        iou = onnx_export.check_parity(
            sam, onnx_export.onnx_runtime_encoder(args.out), str(args.out)
        )
        print(f"Under ONNX Runtime its masks match PyTorch's with IoU {iou:.4f}")
        print("No engine was built: that needs an NVIDIA GPU and TensorRT")
