"""Tests of the package, which the build puts on the path. They borrow the command's tests' helpers."""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "command"))
# Before Ray is imported: it then stays on loopback, and reports nothing.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
