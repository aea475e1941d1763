import sys

from hband.cli import main

sys.exit(main())
