import sys

from warpmill.cli import main

sys.exit(main())
