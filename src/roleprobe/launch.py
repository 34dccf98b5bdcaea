"""Starts a job from this copy of roleprobe, in an environment that need not have it installed."""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    # Putting the parent folder on the path instead could shadow the environment's own packages.
    location = Path(__file__).with_name("__init__.py")
    spec = importlib.util.spec_from_file_location("roleprobe", location)
    assert spec and spec.loader
    sys.modules["roleprobe"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["roleprobe"])
    importlib.import_module("roleprobe.job").main(sys.argv[1:])
