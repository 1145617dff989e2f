"""Large multimodal models behind one interface, and decoding from them."""

from sesame_ros._moved import forward

__getattr__ = forward(__name__)
