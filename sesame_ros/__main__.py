import sys

from sesame_ros.cli import main

sys.exit(main())
