"""Holes that are wider than a patch: coarse-to-fine inpainting, texture synthesis and kriging."""
