"""``sklearn-lvbo IMAGE``: the closest match to each picture, and the demo."""

import argparse
import copy
import shutil
import warnings
from pathlib import Path
from typing import Any

from matplotlib import rcParams
from matplotlib.backend_bases import FigureCanvasBase
from sklearn.decomposition import PCA
from sklearn.utils import Bunch

from .. import GPLVM, BayesianGPLVM, LatentBayesOptimizer, SparseGPLVM, VAEReducer, __version__
from .._core import Array
from .._pictures import open_picture
from .._search.acquisition.criteria import ACQUISITIONS
from .._search.features.latent import DISTANCES
from .._search.models.model import SURROGATES
from .._search.objectives.targets import METRICS
from .._search.options import check_options
from ..datasets import load_fashion_sample, load_image
from .figure import save_figure
from .inputs import (
    DEFAULT_OUT,
    GARMENT_SIDE,
    as_image,
    black_and_white,
    image_shape,
    is_in_color,
    load_model,
    load_pictures,
    load_stack,
    pictures_in,
    save_model,
    training_pictures,
    was_fitted_on,
)
from .parser import Parser, check_can_write, check_picture_ending, check_size
from .summary import as_json, as_text

_REDUCERS = {
    "bayesian_gplvm": BayesianGPLVM,
    "gplvm": GPLVM,
    "sparse_gplvm": SparseGPLVM,
    "vae": VAEReducer,
    "pca": PCA,
}
_SEARCH_OPTIONS = ("n_initial_points", "n_iter", "surrogate", "distance", "acquisition", "metric")
_DEMO_IMAGES = 5
_POLARITY = "_pictures_inverted"  # kept with a model, so that targets are read as its folder was


def make_parser() -> argparse.ArgumentParser:
    """The command's arguments."""
    parser = Parser(
        prog="sklearn-lvbo",
        description="Find each picture's closest match by Bayesian optimization in a latent\n"
        "space. With no arguments, run a demo on the bundled Fashion-MNIST sample.",
        epilog="examples:\n"
        "  sklearn-lvbo shirt.jpg --out match.png\n"
        "  sklearn-lvbo shirt.jpg --train photos/ --model photos.pkl --json\n"
        "  sklearn-lvbo suggest --help    (the next experiments from a spreadsheet)\n"
        "  sklearn-lvbo choose --help     (find a picture by clicking)\n\n"
        "A is the distance from the target that the search reached. B is the distance of\n"
        "the target's own reconstruction: about the best that the latent space offers.\n"
        "A refined search goes on past the latent space, in as many evaluations.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add: Any = parser.add_argument
    add("images", nargs="*", type=Path, metavar="IMAGE", help="PNG, JPEG, WebP or TIFF files")
    add(
        "--out",
        type=Path,
        default=DEFAULT_OUT,
        metavar="FILE",
        help="the picture to write (default: %(default)s)",
    )
    add(
        "--crop",
        action=argparse.BooleanOptionalAction,
        help="trim the empty ground around each subject (default: for the bundled garments)",
    )
    add("--save-match", type=Path, metavar="FILE", help="also write one image's match alone")
    add("--color", action="store_true", help="keep the colours of a --train folder")
    add(
        "--invert",
        action=argparse.BooleanOptionalAction,
        help="swap light and dark in picture files (default: if grey ones have a light ground)",
    )
    add("--json", action="store_true", help="print the results as JSON")
    add("--quiet", action="store_true", help="show no progress")
    add("--seed", type=int, default=0, metavar="N", help="seeds fit and search (default: 0)")
    add("--version", action="version", version=__version__)

    add = parser.add_argument_group("the latent space").add_argument
    add(
        "--train",
        type=Path,
        metavar="PATH",
        help="a folder of images, or a .npy of shape (n, height, width[, 3]) (default: garments)",
    )
    add(
        "--model",
        type=Path,
        metavar="FILE",
        help="reuse this fit, or save the fit here if the file is absent. It is a pickle and can "
        "run code: load one only from a source that you trust",
    )
    add("--reducer", choices=_REDUCERS, help="(default: bayesian_gplvm)")
    add("--n-components", type=int, metavar="N", help="its dimension (default: 2)")
    add("--size", type=int, metavar="N", help="the side that a folder's images get (default: 28)")

    add = parser.add_argument_group("the search").add_argument
    add("--n-initial-points", type=int, metavar="N", help="random evaluations (default: 5)")
    add("--n-iter", type=int, metavar="N", help="guided evaluations after those (default: 25)")
    add("--surrogate", choices=SURROGATES, help="(default: gp)")
    add("--distance", choices=DISTANCES, help="within the surrogate (default: decoded)")
    add("--acquisition", choices=ACQUISITIONS, help="(default: ei)")
    add("--metric", choices=METRICS, help="between images (default: euclidean)")
    add(
        "--refine",
        action=argparse.BooleanOptionalAction,
        help="also search past the decoder, for a sharp match (default: in the demo)",
    )
    return parser


def _check_endings(args: argparse.Namespace) -> None:
    ending = args.out.suffix[1:].lower()
    needs_latex = ending == "pgf" and not shutil.which(rcParams["pgf.texsystem"])
    if needs_latex or ending not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--out must end in .png, .jpg, .pdf or .svg; got {args.out}.")
    if args.save_match:
        check_picture_ending("--save-match", args.save_match)


def _check_nothing_is_overwritten(args: argparse.Namespace) -> None:
    taken = list(filter(None, [*args.images, args.model, args.train]))
    if args.train and args.train.is_dir():
        taken += pictures_in(args.train)
    for option, path in (("--out", args.out), ("--save-match", args.save_match)):
        if path and path.resolve() in [other.resolve() for other in taken]:
            raise ValueError(f"{option} would overwrite {path}. Choose another name.")
        taken.append(args.out)


def _check_files(args: argparse.Namespace) -> None:
    """Find what can be found before a fit is paid for."""
    for path in args.images:
        open_picture(path)
    for path in filter(None, (args.out, args.model, args.save_match)):
        check_can_write(path)
    _check_endings(args)
    _check_nothing_is_overwritten(args)
    if args.save_match and len(args.images) != 1:
        raise ValueError(f"--save-match needs one image to match; got {len(args.images)}.")
    check_size(args.size)
    if args.train and not args.images and not args.model:
        raise ValueError("Give an image to match, or --model to save the fit.")


def _reuse(args: argparse.Namespace) -> LatentBayesOptimizer:
    model = load_model(args.model)
    differs = (
        (args.reducer and not isinstance(model.reducer_, _REDUCERS[args.reducer]))
        or args.n_components not in (None, model.embedding_.shape[1])
        or args.size not in (None, image_shape(model)[0])
        or (args.color and not is_in_color(model))
    )
    if differs:
        raise ValueError(f"{args.model} was fitted with other settings. Delete it to fit again.")
    if args.train:
        warnings.warn(
            f"Reusing {args.model}, so --train is not read. Delete it to fit again.", stacklevel=1
        )
    return model


def _fit(args: argparse.Namespace, options: dict[str, Any], fashion: Bunch) -> LatentBayesOptimizer:
    reducer = _REDUCERS[args.reducer or "bayesian_gplvm"](
        2 if args.n_components is None else args.n_components
    )
    if hasattr(reducer, "verbose"):
        reducer.verbose = int(not args.quiet)
    if args.size is not None and not (args.train and args.train.is_dir()):
        raise ValueError("--size applies only where --train is a folder of images.")
    invert: bool | str = "auto"
    if args.train and args.train.is_dir():
        size = args.size or GARMENT_SIDE
        paths = training_pictures(args.train)
        X, invert = load_pictures(paths, size, bool(args.crop), args.color, args.invert)
    else:
        garments = fashion.data.reshape(-1, GARMENT_SIDE, GARMENT_SIDE)
        X = load_stack(args.train) if args.train else garments
        if args.color and not X.shape[3:]:
            raise ValueError(
                "The training images are grey. --color needs --train with colour ones."
            )
    model = LatentBayesOptimizer(reducer).set_params(**options).fit(X)
    setattr(model, _POLARITY, invert)
    if args.model:
        save_model(model, args.model)
    return model


def _can_refine(model: LatentBayesOptimizer) -> bool:
    """Whether the demo's options and model allow it. An old pickle does not."""
    try:
        copy.copy(model).set_params(refine=True).create_study()
    except ValueError:
        return False
    return True


def _load_target(
    path: Path, args: argparse.Namespace, model: LatentBayesOptimizer, garments: bool
) -> Array:
    image = load_image(
        path,
        image_shape(model),
        invert=getattr(model, _POLARITY, "auto") if args.invert is None else args.invert,
        crop=garments if args.crop is None else args.crop,
        color=is_in_color(model),
    )
    black, white = black_and_white(model)
    return black + (white - black) * image


def run(args: argparse.Namespace) -> None:
    """Fit or load a model, search, and report."""
    given = {name: getattr(args, name) for name in _SEARCH_OPTIONS}
    options = {name: value for name, value in given.items() if value is not None}
    options["random_state"] = args.seed
    check_options(LatentBayesOptimizer(refine=bool(args.refine), **options))
    _check_files(args)
    fashion, reused = load_fashion_sample(), args.model and args.model.exists()
    model = _reuse(args).set_params(**options) if reused else _fit(args, options, fashion)
    model.set_params(refine=False, reach=None)  # A is always the latent search's

    shape = image_shape(model)
    garments = was_fitted_on(model, fashion.data)
    targets = {str(path): _load_target(path, args, model, garments) for path in args.images}
    if not targets and garments:
        for k, image in enumerate(fashion.test_data[:_DEMO_IMAGES]):
            targets[f"{fashion.target_names[fashion.test_target[k]]} #{k}"] = image.reshape(shape)
    if not targets and reused:
        raise ValueError("Give an image to match.")
    results = {name: model.search(target) for name, target in targets.items()}
    refined = {}
    if args.refine or (args.refine is None and not args.images and _can_refine(model)):
        refiner = copy.copy(model).set_params(refine=True, clip=True)
        refined = {name: refiner.search(target) for name, target in targets.items()}
    if results:
        save_figure(args.out, model, targets, results, refined, fashion if garments else None)
    if args.save_match:
        (match,) = (refined or results).values()
        as_image(match.best_sample, *black_and_white(model)).save(args.save_match)
    if args.json:
        print(as_json(results, refined, args.out))
    else:
        print(as_text(results, refined, args.out if results else args.model))
