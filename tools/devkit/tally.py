"""Counts the tests in JUnit files, and names those that failed."""

import re
import sys
from pathlib import Path
from typing import List, Sequence, Tuple
from xml.etree import ElementTree


def count(report: Path) -> Tuple[int, List[str]]:
    """How many passed, and which did not. To CTest, a cmocka program is one test of many cases."""
    if not report.exists():
        return 0, ["the tests did not run"]
    passed, failed = 0, []
    for test in ElementTree.parse(report).iter("testcase"):
        output = test.findtext("system-out", "")
        good_cases = len(re.findall(r"^\[ +OK \] ", output, re.M))
        if any(test.find(outcome) is not None for outcome in ("failure", "error", "skipped")):
            bad_cases = sorted(set(re.findall(r"^\[ +FAILED +\] (\w+)$", output, re.M)))
            failed += [f"{test.get('name')} {case}".strip() for case in bad_cases or [""]]
            passed += good_cases
        else:
            passed += good_cases or 1
    return passed, failed


def main(reports: Sequence[Path]) -> int:
    counts = {report.stem: count(report) for report in reports}
    for suite, (passed, failed) in counts.items():
        for name in failed:
            print(f"FAILED {suite}: {name}")
        print(f"{suite}: {passed} passed, {len(failed)} failed")
    failures = sum(len(failed) for _, failed in counts.values())
    print(f"{sum(passed for passed, _ in counts.values())} passed, {failures} failed")
    if not any(passed or failed for suite, (passed, failed) in counts.items() if suite != "unit"):
        print("No end-to-end test was selected.")
        return 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
