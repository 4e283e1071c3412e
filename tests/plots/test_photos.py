import numpy as np

from pursuitlib.plots.photos import compare


def test_subsampled_preview_shows_a_one_pixel_scratch():
    # The preview of this image samples every fifth row, and row 12 is not among them.
    image = np.full((30, 4000), 128, np.uint8)
    observed = np.ones(image.shape, bool)
    observed[12] = False
    fig = compare({"Masked": image, "Unmasked": image}, observed)
    masked, unmasked = (ax.images[0].get_array() for ax in fig.axes)
    assert masked.shape == (6, 800, 3)
    assert (masked != unmasked).any(axis=(0, 2)).all()
