import numpy as np
import pytest
from PIL import Image, ImageOps

from sklearn_lvbo.datasets import load_image


def transparent(image, colour):
    cut_out = Image.new("RGBA", image.size, colour)
    cut_out.putalpha(image)
    return cut_out


def turned(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return image.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


VARIANTS = {
    "plain.png": lambda image: image,
    "rgb.jpg": lambda image: image.convert("RGB"),
    "rgb.webp": lambda image: image.convert("RGB"),
    "cmyk.jpg": lambda image: image.convert("RGB").convert("CMYK"),
    "cmyk.tif": lambda image: image.convert("RGB").convert("CMYK"),
    "palette.png": lambda image: image.convert("RGB").quantize(128),
    "keyed.png": lambda image: (image.convert("P"), {"transparency": 0}),
    "white_cut_out.png": lambda image: transparent(image, "white"),
    "black_cut_out.webp": lambda image: transparent(image, "black"),
    "deep.png": lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257),
    "deep.tif": lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257),
    "float.tif": lambda image: Image.fromarray(np.asarray(image, dtype=np.float32) / 255),
    "turned.jpg": turned,
    "turned.tif": turned,
    "large.jpg": lambda image: image.resize((2500, 2500), Image.Resampling.NEAREST),
    "on_white.png": ImageOps.invert,
    "on_grey.jpg": lambda image: ImageOps.invert(image).point(lambda value: 0.8 * value),
}


@pytest.fixture
def boot(fashion):
    return fashion.test_data[0].reshape(28, 28)


def enlarged(array):
    return Image.fromarray(np.rint(255 * array).astype(np.uint8).repeat(8, 0).repeat(8, 1))


@pytest.mark.parametrize("name", VARIANTS)
def test_every_way_of_saving_gives_the_same_array(boot, name, tmp_path):
    variant = VARIANTS[name](enlarged(boot))
    image, options = variant if isinstance(variant, tuple) else (variant, {})
    image.save(tmp_path / name, **options)
    assert np.abs(load_image(tmp_path / name) - boot).max() < 0.06


def test_a_dark_garment_cut_from_its_white_ground(boot):
    cut_out = ImageOps.invert(enlarged(boot)).convert("RGBA")
    cut_out.putalpha(enlarged(boot > 0))
    assert np.abs(load_image(cut_out) - boot).max() < 0.01


def test_any_aspect_is_padded_and_margins_can_be_cropped(boot, fashion):
    assert np.abs(load_image(ImageOps.invert(enlarged(boot[4:-4]))) - boot).max() < 0.01
    trousers = fashion.test_data[2].reshape(28, 28)
    small_subject = enlarged(np.pad(trousers, [(9, 20), (30, 3)]))
    assert np.abs(load_image(small_subject, crop=True) - trousers).mean() < 0.07
    assert np.abs(load_image(enlarged(trousers), crop=True) - trousers).max() < 0.01
    assert load_image(small_subject, (10, 20), max_value=255).shape == (10, 20)
    assert load_image(Image.new("L", (5000, 1))).shape == (28, 28)


def test_invert_can_be_forced(boot):
    assert np.abs(load_image(enlarged(boot), invert=True) - (1 - boot)).max() < 1e-6


def test_bad_files_are_named(boot, tmp_path, monkeypatch):
    enlarged(boot).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-200])
    (tmp_path / "text.png").write_text("hello")
    with pytest.raises(ValueError, match=r"cut\.jpg is truncated"):
        load_image(tmp_path / "cut.jpg")
    with pytest.raises(ValueError, match=r"text\.png is not an image"):
        load_image(tmp_path / "text.png")
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        load_image(tmp_path / "absent.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 40000)
    with pytest.raises(ValueError, match=r"whole\.jpg is too large"):
        load_image(tmp_path / "whole.jpg")


@pytest.mark.parametrize("bits", [10, 12])
def test_a_sensors_bits_in_a_deep_file(boot, bits, tmp_path):
    levels = np.asarray(enlarged(boot)) / 255 * (2**bits - 1)
    Image.fromarray(levels.astype(np.uint16)).save(tmp_path / "sensor.png")
    with pytest.warns(UserWarning, match=f"only {bits} bits"):
        assert np.abs(load_image(tmp_path / "sensor.png") - boot).max() < 0.01


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["scan.tif", "photo.png"])
def test_every_orientation_is_undone_in_an_oblong_picture(boot, orientation, name, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    enlarged(boot[4:-4]).save(tmp_path / name, exif=exif.tobytes())
    with open(tmp_path / name, "rb") as file:
        expected = load_image(ImageOps.exif_transpose(Image.open(file)))
    np.testing.assert_array_equal(load_image(tmp_path / name), expected)


def test_a_search_turns_a_pil_image(garments, boot, tmp_path):
    plain = enlarged(boot).resize((28, 28), Image.Resampling.NEAREST)
    image, options = turned(plain)
    image.save(tmp_path / "turned.png", **options)
    garments.set_params(n_iter=0)
    assert garments.search(Image.open(tmp_path / "turned.png")).fun == garments.search(plain).fun


def test_a_huge_jpeg_is_decoded_small(boot, tmp_path, monkeypatch):
    enlarged(boot).resize((2240, 2240), Image.Resampling.NEAREST).save(tmp_path / "huge.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 4_000_000)
    assert np.abs(load_image(tmp_path / "huge.jpg") - boot).max() < 0.06


@pytest.mark.parametrize(("rim", "middle"), [("black", "white"), ("white", "black")])
def test_both_tones_of_a_cut_out_show(rim, middle):
    image = Image.new("RGBA", (28, 28))
    image.paste(rim, (4, 4, 24, 24))
    image.paste(middle, (8, 8, 20, 20))
    loaded = load_image(image)
    assert loaded[4:24, 4:24].min() > 0.2
    assert abs(loaded[5, 5] - loaded[14, 14]) > 0.5
    assert loaded[0, 0] == 0


@pytest.mark.parametrize("ground", ["white", (0, 0, 0, 0)])
def test_colour_is_kept_on_its_own_ground(ground):
    image = Image.new("RGBA", (80, 40), ground)
    image.paste((255, 0, 51, 255), (30, 10, 50, 30))
    loaded = load_image(image, (8, 8), color=True)
    np.testing.assert_allclose(loaded[[0, 4], [0, 4]], [[1, 1, 1], [1, 0, 0.2]], atol=1e-6)
    np.testing.assert_allclose(
        load_image(image, (8, 8), color=True, invert=True), 1 - loaded, atol=1e-6
    )
    assert not load_image(image, color=True, crop=True)[..., 1].any()
