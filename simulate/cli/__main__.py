"""`python -m simulate.cli` is `gmpp`."""

from simulate.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
