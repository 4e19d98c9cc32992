"""``python -m credal`` is the `credal` command."""

import sys

from credal.cli import main

if __name__ == "__main__":
    sys.exit(main())
