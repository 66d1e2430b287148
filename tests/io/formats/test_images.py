import numpy as np
import pytest
import tifffile
from PIL import Image

from tnsearch.errors import InputError
from tnsearch.io import read, write


def pixels(*shape, dtype="uint8"):
    top = 1 if dtype == "bool" else np.iinfo(dtype).max
    return np.random.default_rng(0).integers(0, top, shape, dtype, endpoint=True)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("channels", "dtype"),
    [((), "uint8"), ((), "bool"), ((), "uint16"), *[((n,), "uint8") for n in (2, 3, 4)]],
)
def test_pictures_keep_their_values(tmp_path, suffix, channels, dtype):
    path, x = tmp_path / f"x{suffix}", pixels(6, 9, *channels, dtype=dtype)
    Image.fromarray(x).save(path)
    array, source = read(path)
    assert source.image
    assert np.array_equal(array, x)
    write(path, array + 0.3, source)
    assert np.array_equal(read(path).array, x)
    assert read(path).source == source


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_colour_keeps_16_bits(tmp_path, suffix):
    codecs = pytest.importorskip("imagecodecs")
    path, x = tmp_path / f"x{suffix}", pixels(6, 9, 3, dtype="uint16")
    codecs.imwrite(path, x)
    write(path, *read(path))
    assert np.array_equal(read(path).array, x)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif"])
def test_a_palette_gives_colours(tmp_path, suffix):
    picture = Image.fromarray(pixels(6, 9, 3)).quantize(8)
    picture.save(tmp_path / f"x{suffix}")
    assert np.array_equal(read(tmp_path / f"x{suffix}").array, picture.convert("RGB"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_exif_rotation(tmp_path, suffix):
    picture, exif = Image.fromarray(pixels(8, 16)), Image.Exif()
    picture.save(tmp_path / f"plain{suffix}")
    exif[0x0112] = 6
    picture.save(tmp_path / f"turned{suffix}", exif=exif)
    upright = np.rot90(read(tmp_path / f"plain{suffix}").array, -1)
    assert np.array_equal(read(tmp_path / f"turned{suffix}").array, upright)


@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("shape", [(3, 6, 4), (5, 6, 9, 3)])
def test_stacks(tmp_path, suffix, shape):
    path, x = tmp_path / f"x{suffix}", pixels(*shape)
    first, *others = map(Image.fromarray, x)
    first.save(path, save_all=True, append_images=others)
    write(path, *read(path))
    array, source = read(path)
    assert np.array_equal(array, x)
    assert source.mode_names == ("frame", "height", "width", "channel")[: len(shape)]
    assert read(path, grey=True, resize=2).array.shape == (shape[0], 2, 2)
    with pytest.raises(InputError, match=r"write a \.tiff"):
        write(tmp_path / "x.jpg", array, source)


def test_tiff_pages_written_one_by_one_and_planar_colour(tmp_path):
    x = pixels(3, 6, 9, dtype="uint16")
    for page in x:
        tifffile.imwrite(tmp_path / "pages.tif", page, append=True)
    assert np.array_equal(read(tmp_path / "pages.tif").array, x)
    tifffile.imwrite(tmp_path / "planar.tif", x, photometric="rgb", planarconfig="separate")
    assert np.array_equal(read(tmp_path / "planar.tif").array, np.moveaxis(x, 0, -1))


def test_grey_and_resize_are_pillows(tmp_path):
    picture = Image.fromarray(pixels(30, 40, 3))
    picture.save(tmp_path / "x.png")
    array, source = read(tmp_path / "x.png", grey=True, resize=(16, 8))
    assert np.array_equal(array, picture.convert("L").resize((8, 16)))
    assert source.mode_names == ("height", "width")
    assert np.array_equal(read(tmp_path / "x.png", resize=8).array, picture.resize((8, 8)))
    for size in (0, (4, 4, 4), "big", 10**6):
        with pytest.raises(InputError, match="resize"):
            read(tmp_path / "x.png", resize=size)


def test_other_data_is_spread_over_the_grey_levels(tmp_path):
    write(tmp_path / "x.png", np.array([[-1.0, -0.6], [0.2, 1.0]]))
    assert read(tmp_path / "x.png").array.tolist() == [[0, 51], [153, 255]]


def test_a_truncated_picture(tmp_path):
    path = tmp_path / "x.jpg"
    Image.fromarray(pixels(64, 64, 3)).save(path)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match="truncated"):
        read(path)
