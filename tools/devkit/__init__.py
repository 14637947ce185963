"""What the tests, the demo and the benchmarks share: .NET itself, and programs that run on it."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


class SetupError(Exception):
    """Something could not be installed or built. The message names the cause and the remedy."""
