"""Sample images, and encoders that are independent of libvips."""

import io

import numpy as np
import skimage
import tifffile
from PIL import Image

PHOTOGRAPH = skimage.data.chelsea()
RGB = PHOTOGRAPH[100:140, 150:210]
RGBA = np.dstack([RGB, RGB[::-1, :, 0]])


def encode_with_pillow(image, file_format="png", **options):
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image)
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def encode_tiff(*pages, **options):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        for page in pages:
            writer.write(page, **options)
    return buffer.getvalue()
