"""Pictures and stacks of them, as ([frame,] height, width[, channel]) with their stored values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from tnsearch.data.limits import check_size
from tnsearch.data.source import Source
from tnsearch.errors import InputError
from tnsearch.io.extras import require
from tnsearch.io.formats.base import UNNAMED, Entry, Format, stored
from tnsearch.network import Array

_TIFF = (".tif", ".tiff")
_PILLOW = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")
_TIFF_AXES = {"Y": "height", "X": "width", "S": "channel", "C": "band", "Z": "depth", "T": "time"}
_LUMA = np.array([19595, 38470, 7471]) / 65536  # ITU-R 601, as Pillow rounds it
_AS_STORED = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")


@contextmanager
def open_image(path: Path) -> Iterator[dict[str, Entry]]:
    """Yield the picture or the stack; of a TIFF with unlike series, each by its number."""
    with (_open_tiff if path.suffix.lower() in _TIFF else _open_picture)(path) as entries:
        yield entries


@contextmanager
def _open_picture(path: Path) -> Iterator[dict[str, Entry]]:
    from PIL import Image, ImageMode, ImageOps

    # Given a path, Pillow maps a grey TIFF into memory and scrambles it if it is rotated.
    with path.open("rb") as file, Image.open(file, formats=_PILLOW) as image:
        colour = "RGBA" if image.has_transparency_data else "RGB"
        mode = ImageMode.getmode(image.mode if image.mode in _AS_STORED else colour)
        animated = image.format in ("GIF", "PNG", "WEBP")  # a JPEG's other frames are previews
        frames = getattr(image, "n_frames", 1) if animated else 1
        # Pillow would keep only 8 of the 16 bits of a PNG with several channels.
        deep = image.format == "PNG" and len(mode.bands) > 1 and ";16" in str(image.tile[0].args)

        def frame(number: int) -> Array:
            image.seek(number)
            return np.asarray(ImageOps.exif_transpose(image).convert(mode.mode))

        def load() -> Array:
            if deep:
                return np.asarray(require("imagecodecs", "codecs").png_decode(path.read_bytes()))
            return np.stack([frame(k) for k in range(frames)]) if frames > 1 else frame(0)

        sizes = {"height": image.height, "width": image.width}
        if frames > 1 and not deep:
            sizes = {"frame": frames, **sizes}
        if len(mode.bands) > 1:
            sizes["channel"] = len(mode.bands)
        dtype = np.dtype(np.uint16 if deep else mode.typestr)
        yield {UNNAMED: Entry(tuple(sizes.values()), dtype, load, tuple(sizes))}


@contextmanager
def _open_tiff(path: Path) -> Iterator[dict[str, Entry]]:
    """Ordinary pictures go to Pillow, for palettes and rotation; stacks and deep ones do not."""
    from tifffile import TIFF, TiffFile

    with TiffFile(path) as file:
        page = file.pages.first
        if len(file.pages) == 1 and page.bitspersample <= 8 and _is_picture(file.series[0].axes):
            with _open_picture(path) as entries:
                yield entries
            return
        if page.compression not in TIFF.DECOMPRESSORS and not find_spec("imagecodecs"):
            require("imagecodecs", "codecs")
        # Pages written one at a time come as series of their own.
        alike = len({(series.shape, series.dtype) for series in file.series}) == 1
        stacks = [file.series] if alike else [[series] for series in file.series]

        def entry(number: int) -> Entry:
            stack = stacks[number]
            axes = "I" * (len(stack) > 1) + stack[0].axes
            shape = (len(stack),) * (len(stack) > 1) + stack[0].shape
            order = sorted(range(len(axes)), key=lambda k: axes[k] == "S")
            return Entry(
                tuple(shape[k] for k in order),
                stack[0].dtype,
                lambda: np.stack([s.asarray() for s in stack]).reshape(shape).transpose(order),
                tuple(_TIFF_AXES.get(axes[k], "frame") for k in order),
            )

        yield {UNNAMED if alike else str(k): entry(k) for k in range(len(stacks))}


def _is_picture(axes: str) -> bool:
    return axes in ("YX", "YXS", "SYX")


def to_grey(array: Array, names: tuple[str, ...]) -> tuple[Array, tuple[str, ...]]:
    """Luma in the array's own type, without alpha."""
    if names[-1] != "channel":
        return array, names
    if array.shape[-1] < 3:
        return array[..., 0], names[:-1]
    luma = array[..., :3] @ _LUMA
    rounded = np.floor(luma + 0.5) if array.dtype.kind in "iu" else luma
    return rounded.astype(array.dtype), names[:-1]


def resized(array: Array, names: tuple[str, ...], size: Sequence[int]) -> Array:
    """Every plane scaled to (height, width) with Pillow's bicubic filter."""
    from PIL import Image

    axes = names.index("height"), names.index("width")
    planes = np.moveaxis(array, axes, (-2, -1))
    check_size((*planes.shape[:-2], *size), 8, "the resized image")
    working = np.dtype(np.uint8 if array.dtype == np.uint8 else np.float32)
    out = np.empty((*planes.shape[:-2], *size), working)
    for where in np.ndindex(planes.shape[:-2]):
        plane = Image.fromarray(planes[where].astype(working))
        out[where] = plane.resize((size[1], size[0]), Image.Resampling.BICUBIC)
    return stored(np.ascontiguousarray(np.moveaxis(out, (-2, -1), axes)), array.dtype.name)


def _write(path: Path, array: Array, source: Source) -> None:
    if array.dtype.kind == "c" or array.ndim < 2:
        raise InputError(f"a {array.dtype} array of shape {array.shape} is not a picture")
    if source.image and source.mode_names:
        colour = source.mode_names[-1] == "channel"
    else:
        colour = array.ndim > 2 and array.shape[-1] in (3, 4)
    if path.suffix in _TIFF:
        from tifffile import imwrite

        rgb = colour and array.shape[-1] in (3, 4)
        imwrite(
            path,
            stored(array, source.dtype) if source.image else array,
            photometric="rgb" if rgb else "minisblack",
            planarconfig="contig" if colour else None,
            extrasamples=["unassalpha"] if colour and array.shape[-1] in (2, 4) else None,
        )
    else:
        _write_picture(path, levels(array, source, path.suffix == ".png"), colour)


def levels(array: Array, source: Source, deep: bool) -> Array:
    """A picture's own levels where the file can hold them; else its range spread over 8 bits."""
    if source.image and source.dtype in ("bool", "uint8", "uint16" if deep else "uint8"):
        return stored(array, source.dtype)
    low, high = source.value_range or (array.min(), array.max())
    if source.dtype in ("uint8", "uint16"):
        low, high = 0, np.iinfo(source.dtype).max
    return stored((array - low) * (255 / ((high - low) or 1)), "uint8")


def _write_picture(path: Path, array: Array, colour: bool) -> None:
    from PIL import Image

    stack = array.ndim - colour - 2
    jpeg = path.suffix in (".jpg", ".jpeg")
    if stack > (path.suffix in (".gif", ".png", ".webp")) or (stack and array.dtype == np.uint16):
        raise InputError(f"shape {array.shape} does not fit a {path.suffix} file; write a .tiff")
    if jpeg and colour and array.shape[-1] != 3:
        raise InputError("a JPEG file cannot hold transparency; write a .png")
    if colour and array.dtype == np.uint16:
        path.write_bytes(require("imagecodecs", "codecs").png_encode(np.ascontiguousarray(array)))
        return
    first, *others = [Image.fromarray(frame) for frame in (array if stack else [array])]
    options = {"quality": 95, "subsampling": 0} if jpeg else {"lossless": True}
    first.save(path, save_all=bool(others), append_images=others, **options)


IMAGE = Format(
    "image",
    "an image",
    (".png", ".jpg", ".jpeg", *_TIFF, ".bmp", ".gif", ".webp"),
    open_image,
    _write,
)
