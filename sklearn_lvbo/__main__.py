"""The command line: ``sklearn-lvbo`` or ``python -m sklearn_lvbo``."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from ._cli import choose, match, suggest

__all__ = ["main"]

_COMMANDS: dict[str, ModuleType] = {"choose": choose, "suggest": suggest}


def _one_line(message: object) -> str:
    return " ".join(str(message).split())


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    command: ModuleType = match
    if words and words[0] in _COMMANDS and not Path(words[0]).is_file():  # it may name a picture
        command = _COMMANDS[words.pop(0)]
    args = command.make_parser().parse_args(words)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(
            f"sklearn-lvbo: warning: {_one_line(message)}", file=sys.stderr
        )
        try:
            command.run(args)
        except (ArithmeticError, MemoryError, OSError, TypeError, ValueError) as error:
            print(
                f"sklearn-lvbo: error: {_one_line(error) or type(error).__name__}", file=sys.stderr
            )
            return 1
        except KeyboardInterrupt:
            print("sklearn-lvbo: interrupted", file=sys.stderr)
            return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
