"""The argument parser and the check of a path that all commands use."""

import argparse
from pathlib import Path
from typing import NoReturn


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See --help.\n")


def check_can_write(path: Path) -> None:
    """Refuse a folder, or a file in a folder that is absent."""
    if not path.parent.is_dir() or path.is_dir():
        raise ValueError(f"Cannot write {path}: give a file in a folder that exists.")
