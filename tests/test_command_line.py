import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from sklearn_lvbo.__main__ import main


@pytest.fixture(autouse=True)
def folder(fashion, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pixels = np.rint(255 * fashion.data[:40]).astype(np.uint8).reshape(-1, 28, 28)
    Path("photos").mkdir()
    for k, image in enumerate(pixels):
        Image.fromarray(image).save(f"photos/{k}.png")
    Path("photos/notes.txt").write_text("not an image")
    np.save("images.npy", pixels)
    ImageOps.invert(Image.fromarray(pixels[1])).resize((280, 280), 0).save("shirt.jpg")


def run(capsys, command):
    try:
        status = main(command.split())
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


def test_demo_saves_a_picture_and_its_model_is_reused(capsys):
    first = run(capsys, "--reducer pca --model fit.pkl")
    assert first[0] == 0 and first[1].count("A = ") == first[1].count("refined = ") == 5
    assert Image.open("sklearn_lvbo_match.png").width > 1000
    saved = Path("fit.pkl").stat().st_mtime_ns
    assert run(capsys, "--model fit.pkl") == first and Path("fit.pkl").stat().st_mtime_ns == saved
    assert "other settings" in run(capsys, "--model fit.pkl --n-components 3")[2]


@pytest.mark.parametrize(("train", "white"), [("photos", 1), ("images.npy", 255)])
def test_own_photos(capsys, train, white):
    status, out, err = run(capsys, f"shirt.jpg --train {train} --reducer gplvm --json --out m.png")
    (match,) = json.loads(out)["matches"]
    assert status == 0 and "GPLVM" in err and Path("m.png").exists()
    assert match["nfev"] == 30 and match["distance"] / white < 4.5  # a typical image is 11 away
    assert "refined_distance" not in match


def test_refine_adds_a_sharper_match(capsys):
    out = run(capsys, "shirt.jpg --train photos --reducer pca --refine --json")[1]
    (match,) = json.loads(out)["matches"]
    assert match["refined_distance"] < 0.7 * match["distance"]


def test_the_demo_still_takes_options_that_cannot_refine(capsys):
    status, out, _ = run(capsys, "--reducer pca --distance euclidean --n-iter 2")
    assert status == 0 and "A = " in out and "refined" not in out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("absent.png", "absent.png"),
        ("photos/notes.txt", "notes.txt is not an image"),
        ("shirt.jpg --train shirt.jpg", "neither a folder"),
        ("shirt.jpg --model shirt.jpg", "could not be read as a model"),
        ("shirt.jpg --out shirt.jpg", "overwrite"),
        ("shirt.jpg --out nowhere/m.png", "Cannot write"),
        ("shirt.jpg --out m.doc", "must end in"),
        ("shirt.jpg --n-iter -1", "n_iter"),
        ("shirt.jpg --distance cosine", "invalid choice"),
        ("shirt.jpg --refine --surrogate forest", "needs surrogate='gp'"),
        ("--train photos", "Give an image"),
    ],
)
def test_errors_are_one_line(capsys, command, message):
    status, out, err = run(capsys, command)
    assert status != 0 and not out and message in err and err.count("\n") == 1


def test_help_warns_of_pickles(capsys):
    status, out, _ = run(capsys, "--help")
    assert status == 0 and "pickle" in out and "trust" in out
