"""`python -m untaught` is the `untaught` command."""

import sys

from untaught.cli.main import run

if __name__ == "__main__":
    sys.exit(run())
