import os
import subprocess
import sys

import pytest
from PIL import Image

from tests.images.files.samples import PHOTOGRAPH

POOL_SCRIPT = """
import multiprocessing
from pursuitlib.images.files import read_observed, read_photo, save_photo

def apply_mask(file_name):
    photo = read_photo(file_name)
    return save_photo(photo.pixels * observed[..., None], photo).name

def run_forked_pool():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(*pool.map_async(apply_mask, ["a.jpg", "b.tif", "c.webp"]).get(timeout=60))

observed = read_observed("mask.png")
run_forked_pool()
apply_mask("a.jpg")
run_forked_pool()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the platform has no fork")
def test_forked_pool_works_after_reading_and_raises_after_saving(tmp_path):
    image = Image.fromarray(PHOTOGRAPH)
    for file_name in ("a.jpg", "b.tif", "c.webp"):
        image.save(tmp_path / file_name)
    Image.new("L", image.size).save(tmp_path / "mask.png")
    process = subprocess.run(
        [sys.executable, "-c", POOL_SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.stdout.split() == ["a-restored.png", "b-restored.png", "c-restored.png"]
    assert "ThreadPool" in process.stderr.splitlines()[-1]
