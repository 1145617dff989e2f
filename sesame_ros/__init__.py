"""See, say and segment for robots. Importing this package, or its messages, loads no model code."""

from pkgutil import extend_path

__version__ = "0.1.0"

# The generated msg, srv and action modules may be in another folder of this name.
__path__ = extend_path(__path__, __name__)
