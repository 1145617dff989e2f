"""A real node whose engine has no network."""

import sys

from blobs import BlobEngine
from sesame_ros.cli import main
from sesame_ros.engines import loading

loading.load_engine = lambda options: BlobEngine()
sys.exit(main())
