"""The `tamis` command, and `python -m tamis`: the process becomes the native program."""

import os
import sys


def main() -> None:
    # The program reads workbooks with this environment's openpyxl.
    os.environ.setdefault("TAMIS_PYTHON", sys.executable)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "tamis"), ["tamis", *sys.argv[1:]])


if __name__ == "__main__":
    main()
