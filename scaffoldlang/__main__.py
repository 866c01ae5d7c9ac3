"""`python -m scaffoldlang` is `scaffoldc`."""

import sys

from scaffoldlang.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
