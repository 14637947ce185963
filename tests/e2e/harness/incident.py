"""Made-up recordings of any length with known totals, from tests/drivers/make_incident.c."""

import json
import subprocess
from pathlib import Path

from .tracer import BUILD

# How its text full of markup, formulas and control characters starts.
HOSTILE = "=1+1</script><img src=x onerror=alert(1)><!--"


class Incident:
    def __init__(self, path: Path, seconds: int, slower: bool = False):
        self.path = path
        self.totals = json.loads(subprocess.check_output(
            [str(BUILD / "tests/make_incident"), str(path), str(seconds), *["slower"][:slower]]))
