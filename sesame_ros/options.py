"""How a model is run. The command line's flags and the node's parameters both come from here."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from sesame_ros.errors import SesameError


def _option(default: Any, description: str, *choices: str) -> Any:
    return field(default=default, metadata={"description": description, "choices": choices})


@dataclass(frozen=True)
class Options:
    model: str = _option(
        "auto",
        "auto, small, sesame-small, sesame-7b, chain-7b, a folder, a hub id or a YAML preset",
    )
    device: str = _option("auto", "auto, cpu, cuda or cuda:N")
    precision: str = _option(
        "auto", "auto picks the fastest that the processor has",
        "auto", "float32", "bfloat16", "float16", "int8",
    )  # fmt: skip
    quantize: str = _option(
        "none", "weights of the language model; needs bitsandbytes", "none", "8bit", "4bit"
    )
    sam_backend: str = _option("torch", "what runs SAM's encoder", "torch", "tensorrt")
    tower: str = _option("", "a release's CLIP tower, if not the one that its config names")
    whole_frame: bool = _option(
        False, "show a release's LMM only the whole frame, and not its centre square first"
    )
    compile: bool = _option(False, "compile token steps into CUDA graphs; slow to start")
    threads: int = _option(0, "CPU threads for inference; 0 leaves it to PyTorch")
    objects: str = _option("", "a folder of your own objects, from sesame teach")
    backend: str = _option(
        "auto", "what runs a cascade's towers; auto is onnxruntime on a CPU, and torch on a GPU",
        "auto", "torch", "onnxruntime", "tensorrt",
    )  # fmt: skip

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            if choices or option.name == "device":
                object.__setattr__(self, option.name, value := value.strip().lower())
            if choices and value not in choices:
                raise SesameError(f"{option.name} {value!r} is not one of {', '.join(choices)}")
        if self.threads < 0:
            raise SesameError(f"threads must be 0 or more, not {self.threads}")

    @property
    def uses_tensorrt(self) -> bool:
        """For SAM's encoder, at least."""
        return "tensorrt" in (self.sam_backend, self.backend)
