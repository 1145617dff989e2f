"""See, say and segment for robots. Importing this package, or its messages, loads no model code."""

import sys
from pkgutil import extend_path

from sesame_ros._moved import MovedModules

__version__ = "0.1.0"

# The generated msg, srv and action modules may be in another folder of this name.
__path__ = extend_path(__path__, __name__)
sys.meta_path.insert(0, MovedModules())
