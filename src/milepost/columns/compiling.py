"""Compiles the kernels into Numba's cache in another process, so that the server never holds the compiler's memory."""

import importlib
import logging
import os
import pkgutil
import subprocess
import sys
from functools import cache
from pathlib import Path

_INSIDE = "MILEPOST_COMPILING"


@cache
def fill_cache() -> None:
    """If that process fails, each kernel is compiled here instead, and shows its own error."""
    if _INSIDE not in os.environ:
        logging.getLogger(__name__).info("Compiling kernels for this machine. This happens once, and takes a while.")
        command = [sys.executable, "-P", "-m", __name__]
        subprocess.run(command, env={**os.environ, _INSIDE: "1"}, capture_output=True, check=False)


if __name__ == "__main__":
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"milepost.columns.{module.name}")
