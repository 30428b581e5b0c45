"""``sklearn-lvbo choose``: find a picture by clicking the closest of a few, on a local page."""

import argparse
import socket
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from .. import ChoiceStudy
from .._core import Array
from .._search.options import Options
from .._search.space.domain import Domain
from .._search.space.examples import Examples
from .._search.space.rules import Rules
from .._search.space.schema import Schema
from .._search.study.choice_study import check_n_options
from ..datasets import load_fashion_sample
from .inputs import (
    DEFAULT_CHOICE,
    GARMENT_SIDE,
    load_pictures,
    load_stack,
    training_pictures,
    usual_range,
)
from .page.gallery import Files, Gallery, Generated, Rows
from .page.visit import Visit
from .parser import Parser, check_can_write, check_picture_ending, check_size
from .summary import legible

_LOOPBACK = "127.0.0.1"
_HIGHEST_PORT = 65535
_SIDE = 32


class Source(NamedTuple):
    """The pictures as an array, with their files or else their names."""

    images: Array
    paths: list[Path]
    names: list[str]


def make_parser() -> argparse.ArgumentParser:
    """The command's arguments."""
    parser = Parser(
        prog="sklearn-lvbo choose",
        description="Find the picture that you have in mind. A local page shows a few at a time,\n"
        "and you click the closest. With no arguments, search the bundled garments.",
        epilog="examples:\n"
        "  sklearn-lvbo choose --train photos/ --storage search.db\n"
        "  sklearn-lvbo choose --generate --out dress.png",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add: Any = parser.add_argument
    add(
        "--train",
        type=Path,
        metavar="PATH",
        help="a folder of images, or a .npy of shape (n, height, width[, 3]) (default: garments)",
    )
    add("--storage", type=Path, metavar="FILE", help="keep the search here, or go on from it")
    add("--generate", action="store_true", help="show new pictures that are like the given ones")
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help=f"where to save the generated picture (default: {DEFAULT_CHOICE})",
    )
    add("--options", type=int, default=9, metavar="N", help="pictures in a round (default: 9)")
    add("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: a free one)")
    add("--seed", type=int, default=0, metavar="N", help="seeds a new search (default: 0)")

    add = parser.add_argument_group("how a folder's images are compared").add_argument
    add("--size", type=int, metavar="N", help=f"their side (default: {_SIDE})")
    add("--color", action=argparse.BooleanOptionalAction, help="(default: in colour)")
    add("--crop", action="store_true", help="trim the empty ground around each subject")
    return parser


def _check_arguments(args: argparse.Namespace) -> None:
    if find_spec("flask") is None:
        raise ValueError("The page needs Flask: pip install flask.")
    check_n_options("--options", args.options)
    check_size(args.size)
    if not 0 <= args.port <= _HIGHEST_PORT:
        raise ValueError(f"--port must be from 0 to {_HIGHEST_PORT}; got {args.port}.")
    is_folder = args.train and args.train.is_dir()
    if not is_folder and (args.size or args.color is not None or args.crop):
        raise ValueError("--size, --color and --crop apply only where --train is a folder.")
    if args.out and not args.generate:
        raise ValueError("--out saves a generated picture. Pass --generate too.")
    if args.out:
        check_picture_ending("--out", args.out)
    for path in filter(None, (args.out, args.storage)):
        check_can_write(path)
    if args.storage and args.storage.resolve() == (args.out or DEFAULT_CHOICE).resolve():
        raise ValueError(f"The picture would overwrite {args.storage}. Choose another name.")


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise ValueError(f"Cannot listen on port {port} ({error}). Pass another --port.") from error


def _load(args: argparse.Namespace) -> Source:
    if args.train is None:
        fashion = load_fashion_sample()
        names = [f"{fashion.target_names[kind]} #{k}" for k, kind in enumerate(fashion.target)]
        return Source(fashion.data.reshape(-1, GARMENT_SIDE, GARMENT_SIDE), [], names)
    if not args.train.is_dir():
        images = load_stack(args.train)
        return Source(images, [], [f"{legible(args.train)}, row {k}" for k in range(len(images))])
    paths = training_pictures(args.train)
    if args.out and args.out.resolve() in [path.resolve() for path in paths]:
        raise ValueError(f"--out would overwrite {args.out}. Choose another name.")
    progress = tqdm(paths, "Reading pictures", leave=False, disable=None)
    color = args.color is not False
    images, _ = load_pictures(progress, args.size or _SIDE, args.crop, color, invert=False)
    return Source(images, paths, [])


def _study(images: Array, args: argparse.Namespace) -> ChoiceStudy:
    """The pictures are the catalogue, or the examples of new ones. Neither needs a reducer."""
    schema = Schema(images.shape[1:])
    X = schema.check(images, "--train")
    examples = Examples.of_samples(X)
    seen = examples.low, examples.high
    rules = Rules(schema, seen=seen, clip=True, relations=examples.relations)
    candidates = None if args.generate else X
    options = Options(Domain(schema, examples, rules), args.seed, candidates, refine=args.generate)
    return ChoiceStudy(options, args.storage)


def make_visit(args: argparse.Namespace) -> Visit:
    """Read the pictures, and start or reopen their search."""
    source = _load(args)
    levels = usual_range(float(source.images.min()), float(source.images.max()))
    gallery: Gallery
    if args.generate:
        gallery = Generated(levels, args.out or DEFAULT_CHOICE)
    else:
        gallery = Files(args.train, source.paths) if source.paths else Rows(levels, source.names)
    study = _study(source.images, args)
    if (earlier := study.result()).n_rounds:
        print(f"Going on from {legible(args.storage)}. {earlier.message}", file=sys.stderr)
    return Visit(study, gallery, args.options)


def run(args: argparse.Namespace) -> None:
    """Serve the page until Ctrl-C."""
    _check_arguments(args)
    from .page.server import serve  # which needs the extra

    with _listen(args.port) as listener:
        visit = make_visit(args)
        visit.view()  # so that a failure is reported here
        serve(visit, listener)
