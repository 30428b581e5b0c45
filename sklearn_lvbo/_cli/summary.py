"""What the command line prints. ``refined`` is empty, or has the same targets as ``results``."""

import json
import os
from pathlib import Path

from .._search.study.result import SearchResult

Results = dict[str, SearchResult]


def legible(name: object) -> str:
    """A file's name with a mark for each byte that is not text."""
    return os.fsencode(str(name)).decode(errors="replace")


def as_json(results: Results, refined: Results, picture: Path) -> str:
    """For programs."""
    matches = []
    for name, result in results.items():
        match = {
            "target": name,
            "distance": result.fun,
            "reconstruction_distance": result.reconstruction_distance,
            "latent": result.x,
            "nfev": result.nfev,
        }
        if refined:
            match["refined_distance"] = refined[name].fun
        matches.append(match)
    return json.dumps({"matches": matches, "out": str(picture) if results else None}, indent=2)


def as_text(results: Results, refined: Results, saved: Path) -> str:
    """For people."""
    lines = []
    for name, result in results.items():
        line = f"{legible(name)}: A = {result.fun:.3f}, B = {result.reconstruction_distance:.3f}"
        lines.append(f"{line}, refined = {refined[name].fun:.3f}" if refined else line)
    if results:
        lines.append(
            f"A is the search's distance after {result.nfev} evaluations, B the reconstruction's."
        )
    return "\n".join([*lines, f"Saved {legible(saved)}"])
