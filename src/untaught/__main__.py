"""`python -m untaught` is the `untaught` command."""

import sys

from untaught.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
