"""A real node whose engine has no network."""

import sys

from blobs import BlobEngine
from sesame_ros.cli import main
from sesame_ros.engines import loading


def load_engine(options):
    print("loading blobs", flush=True)
    return BlobEngine()


loading.load_engine = load_engine
sys.exit(main())
