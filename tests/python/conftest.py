"""Tests of the package, which the build puts on the path. They borrow the command's tests' helpers."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "command"))
