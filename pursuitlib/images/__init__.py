"""Image restoration: `inpaint` and `estimate_noise`. pipeline.py runs the stages in order."""

from .inpainting import METHODS, estimate_noise, inpaint, patch_prior

__all__ = ["METHODS", "estimate_noise", "inpaint", "patch_prior"]
