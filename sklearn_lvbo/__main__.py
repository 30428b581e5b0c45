"""The command line: ``sklearn-lvbo`` or ``python -m sklearn_lvbo``."""

import sys
import warnings
from collections.abc import Sequence

from ._cli import match

__all__ = ["main"]


def _one_line(message: object) -> str:
    return " ".join(str(message).split())


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    args = match.make_parser().parse_args(argv)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(
            f"sklearn-lvbo: warning: {_one_line(message)}", file=sys.stderr
        )
        try:
            match.run(args)
        except (ArithmeticError, MemoryError, OSError, TypeError, ValueError) as error:
            print(f"sklearn-lvbo: error: {_one_line(error)}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("sklearn-lvbo: interrupted", file=sys.stderr)
            return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
