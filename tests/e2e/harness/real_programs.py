"""Two large programs that were not written for these tests, each with a second or two of work."""

import re
from pathlib import Path
from typing import List, Union

from devkit import csharp, dotnet

Command = List[Union[str, Path]]

SCRIPT = """
$all = @{}
1..1000 | ForEach-Object { $all["k$_"] = [pscustomobject]@{ A = $_; B = "x$_" -replace 'x', 'y' } }
$all.Values | Sort-Object A | ConvertTo-Json | ConvertFrom-Json | Group-Object { $_.A % 10 } |
    Format-Table | Out-String | Out-Null
1..100 | ForEach-Object { try { [int]"x" } catch {} }
"""


def powershell(_folder: Path) -> Command:
    return [dotnet.program("pwsh", "powershell=7.5.4"), "-NoProfile", "-Command", SCRIPT]


def compiler(folder: Path) -> Command:
    sdk = dotnet.sdk()
    return [sdk / "dotnet", sdk / f"sdk/{dotnet.SDK}/Roslyn/bincore/csc.dll", *csharp.CSC_OPTIONS,
            f"-out:{folder}/basic.dll", csharp.WORKLOADS / "basic.cs", csharp.SHARED_SOURCE,
            *(f"-r:{library}" for library in dotnet.framework(8).glob("*.dll"))]


def says_nothing(frame: str) -> bool:
    return bool(re.search(r"\+0x[0-9a-f]+$|^\[unknown", frame))
