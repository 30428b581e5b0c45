import json
import os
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
    np.save("empty.npy", pixels[:0])
    Path("broken.npz").write_bytes(b"PK\x03\x04 cut short")
    ImageOps.invert(Image.fromarray(pixels[1])).resize((280, 280), 0).save("shirt.jpg")


def run(capsys, command):
    try:
        status = main(command.split())
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


@pytest.mark.slow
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
        ("shirt.jpg --train photos --out photos/3.png", "overwrite"),
        ("shirt.jpg --save-match shirt.jpg", "overwrite"),
        ("shirt.jpg --save-match m.doc", "must end in"),
        ("--save-match m.png", "needs one image"),
        ("shirt.jpg --color", "images are grey"),
        ("shirt.jpg --train photos --size 100000", "--size must be"),
        ("shirt.jpg --train broken.npz", "neither a folder"),
        ("shirt.jpg --train empty.npy", "at least 2"),
        ("--train photos", "Give an image"),
    ],
)
def test_errors_are_one_line(capsys, command, message):
    status, out, err = run(capsys, command)
    assert status != 0 and not out and message in err and err.count("\n") == 1


def test_help_warns_of_pickles(capsys):
    status, out, _ = run(capsys, "--help")
    assert status == 0 and "pickle" in out and "trust" in out


QUICK = "--reducer pca --n-iter 8 --json"


def distance(capsys, command):
    status, out, err = run(capsys, f"{command} {QUICK}")
    assert status == 0, err
    return json.loads(out)["matches"][0]["reconstruction_distance"]


@pytest.mark.parametrize("train", ["tints --color --size 4", "tints.npy"])
def test_a_colour_match_is_saved_alone(capsys, train):
    tints = [np.full((4, 4, 3), (r, 40, b), np.uint8) for r in (0, 99, 250) for b in (0, 99, 250)]
    np.save("tints.npy", tints)
    Path("tints").mkdir()
    for k, tint in enumerate(tints):
        Image.fromarray(tint).save(f"tints/{k}.png")
    Image.new("RGB", (50, 50), (200, 40, 60)).save("red.png")
    distance(capsys, f"red.png --train {train} --save-match match.png")
    np.testing.assert_allclose(Image.open("match.png"), np.full((4, 4, 3), (200, 40, 60)), atol=10)


def test_a_folder_has_one_polarity_which_its_model_keeps(capsys):
    for k in range(10):
        ImageOps.invert(Image.open(f"photos/{k}.png")).save(f"photos/{k}.png")
    assert "10 of 40 pictures" in run(capsys, f"--train photos --model fit.pkl {QUICK}")[2]
    plain = distance(capsys, "shirt.jpg --train photos --no-invert")
    assert distance(capsys, "shirt.jpg --model fit.pkl") == plain
    assert distance(capsys, "shirt.jpg --model fit.pkl --invert") != plain


def test_a_target_takes_the_range_of_the_data(capsys):
    np.save("signed.npy", np.load("images.npy") / 127.5 - 1)
    expected = distance(capsys, "shirt.jpg --train images.npy") / 127.5
    assert distance(capsys, "shirt.jpg --train signed.npy") == pytest.approx(expected, rel=0.01)


def test_hidden_folders_are_skipped_and_odd_names_are_text(capsys):
    Path("photos/.ipynb_checkpoints").mkdir()
    Path("photos/.ipynb_checkpoints/0.png").write_text("broken")
    name = Path("shirt.jpg").rename(os.fsdecode(b"$_$\xff.jpg"))
    status, out, _ = run(capsys, f"{name} --train photos --reducer pca --n-iter 1")
    assert status == 0 and out.startswith("$_$\ufffd.jpg: A = ")
