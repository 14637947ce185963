"""The cases of tools/bench: one module each, with a docstring and `run(bench)`."""
