"""Restoration under a Gaussian mixture model (GMM) of patches, one tile at a time.

Each patch is assigned its most probable component and is estimated by that component's
conditional mean. Values are in grey levels: the contrast of an image spans about 255.
"""
