import sys

from samehand.cli.main import main

sys.exit(main())
