"""Test images, which the prior was not trained on, and functions that degrade them."""

import numpy as np
import skimage
from matplotlib.cbook import get_sample_data

CAMERA = skimage.data.camera()
GREY_IMAGE = CAMERA[90:218, 190:318]
COLOUR_IMAGE = skimage.data.chelsea()[70:166, 120:216]
TERRAIN = get_sample_data("jacksboro_fault_dem.npz")["elevation"][:160, :160].astype(float)
MEDIUM_GREY_IMAGE = GREY_IMAGE[24:96, 24:96]
# For tests whose subject does not depend on the size. Non-local Bayes still runs on them.
SMALL_GREY_IMAGE = GREY_IMAGE[32:64, 32:64]
SMALL_COLOUR_IMAGE = COLOUR_IMAGE[:32, :32]


def make_random_mask(shape, fraction=0.5, seed=0):
    return np.random.default_rng(seed).random(shape) < fraction


def make_hole_mask(shape, hole):
    """Return a mask that is True except at the index `hole`."""
    observed = np.ones(shape, bool)
    observed[hole] = False
    return observed


def add_noise(image, noise_std):
    return image + np.random.default_rng(1).normal(0, noise_std, image.shape)


def inpaint_biharmonic(image, observed):
    return skimage.restoration.inpaint_biharmonic(image.astype(float), ~observed)
