"""Lets the tests import from tools. pytest.ini could, but not with Ubuntu 22.04's pytest 6."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "tools"))
