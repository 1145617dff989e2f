"""See, say and segment for robots.

    from sesame_ros import Outcome, load, read_image

    engine = load("small")
    scene = engine.observe(read_image("desk.jpg"))
    answer = engine.ask(scene, "bring me the red mug")
    if answer.outcome is Outcome.FOUND:
        print(answer.instances[0].bbox)

Each name is imported on first use, so `import sesame_ros.msg` loads no model code.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sesame_ros.answer import Answer, Instance, Outcome, Query
    from sesame_ros.conversation.talk import Conversation
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.loading import load_engine as load
    from sesame_ros.engines.scene import Scene
    from sesame_ros.errors import ErrorCode, SesameError
    from sesame_ros.memory.views import Memory
    from sesame_ros.options import Options
    from sesame_ros.vision.depth import Depth
    from sesame_ros.vision.images import read_image
    from sesame_ros.vision.lens import Intrinsics
    from sesame_ros.vision.overlay import draw_overlay

__version__ = "0.2.0"
_HOMES = {
    "Answer": "answer:Answer",
    "Conversation": "conversation.talk:Conversation",
    "Depth": "vision.depth:Depth",
    "Engine": "engines.base:Engine",
    "ErrorCode": "errors:ErrorCode",
    "Instance": "answer:Instance",
    "Intrinsics": "vision.lens:Intrinsics",
    "Memory": "memory.views:Memory",
    "Options": "options:Options",
    "Outcome": "answer:Outcome",
    "Query": "answer:Query",
    "Scene": "engines.scene:Scene",
    "SesameError": "errors:SesameError",
    "draw_overlay": "vision.overlay:draw_overlay",
    "load": "engines.loading:load_engine",
    "read_image": "vision.images:read_image",
}
__all__ = [
    "Answer", "Conversation", "Depth", "Engine", "ErrorCode", "Instance", "Intrinsics", "Memory",
    "Options", "Outcome", "Query", "Scene", "SesameError", "draw_overlay", "load", "read_image",
]  # fmt: skip

# The generated msg, srv and action modules may be in another folder of this name.
__path__ = extend_path(__path__, __name__)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _HOMES[name].split(":")
    return getattr(import_module(f"{__name__}.{module}"), attribute)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
