"""Chapter 12's image restoration panel in JupyterLab, driven with the mouse and the keyboard."""

import numpy as np
import pytest
import skimage
import tifffile
from nbformat.v4 import new_code_cell
from numpy.testing import assert_array_equal
from PIL import Image
from playwright.sync_api import expect

CAT_IMAGE = skimage.data.chelsea()
UPLOAD_LABELS = ["Picture", "Mask"]


class Panel:
    """The panel, displayed in a new notebook of the session `lab`."""

    def __init__(self, lab):
        cell = new_code_cell("from pursuitlib.widgets.studio import studio\nstudio()")
        lab.write_notebook("panel.ipynb", cell)
        lab.open_notebook("panel.ipynb")
        lab.run_all_cells()
        self._lab = lab
        self.container = lab.page.locator(".widget-vbox").first
        self.restore_button = self.container.get_by_role("button", name="Restore")
        self.save_button = self.container.get_by_role("button", name="Save")
        self.outlier_checkbox = self.container.get_by_label("Find unmarked specks")
        self.preview = self.container.locator("img")

    def enter_path(self, label, path):
        self.container.get_by_label(label).fill(str(path))
        self._lab.wait_for_idle_kernel()

    def start_upload(self, label, path):
        with self._lab.page.expect_file_chooser() as chooser:
            self.container.locator(".widget-upload").nth(UPLOAD_LABELS.index(label)).click()
        chooser.value.set_files(path)

    def upload_file(self, label, path):
        self.start_upload(label, path)
        self.expect_text(f"Using the upload {path.name}")

    def restore_image(self, *, expected_text):
        self.restore_button.click()
        self.expect_text(expected_text)

    def expect_text(self, text):
        expect(self.container).to_contain_text(text)

    def expect_no_result(self):
        expect(self.save_button).to_be_disabled()
        expect(self.preview).to_be_hidden()


@pytest.fixture
def input_directory(tmp_path):
    """A directory outside the server's root, with a small and a large image and their masks."""
    large_image = np.tile(CAT_IMAGE, (7, 5, 1))[:, :2016]
    for name, pixels in ("cat", CAT_IMAGE), ("large", large_image):
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels)
        mask = np.zeros(pixels.shape[:2], bool)
        mask[101, 100:137] = True
        Image.fromarray(mask).save(tmp_path / f"{name}-mask.png")
    # This size exceeds Jupyter's default websocket message limit of 10 MiB.
    assert round((tmp_path / "large.tif").stat().st_size / 1e6, 1) == 12.7
    return tmp_path


def test_large_upload_is_restored_and_saved_once_with_make_lab_options(page, lab, input_directory):
    panel = Panel(lab)
    panel.upload_file("Picture", input_directory / "large.tif")
    panel.restore_image(expected_text="Nothing to do")
    panel.expect_no_result()

    panel.upload_file("Mask", input_directory / "large-mask.png")
    panel.restore_image(expected_text="restored 37 pixels")
    assert panel.preview.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    panel.save_button.dblclick()
    panel.expect_text(f"Saved as {lab.directory / 'large-restored.png'}")

    panel.outlier_checkbox.check()  # Outlier detection runs long enough to be interrupted.
    panel.restore_image(expected_text="Working...")
    panel.expect_text("%|")  # the progress bar
    page.get_by_title("Interrupt the kernel").click()
    panel.expect_text("Interrupted.")
    panel.expect_no_result()
    expect(panel.container).not_to_contain_text("%|")

    panel.outlier_checkbox.uncheck()
    panel.restore_image(expected_text="restored 37 pixels")

    (saved_path,) = lab.directory.glob("*restored*")
    observed = ~np.array(Image.open(input_directory / "large-mask.png"))
    original = tifffile.imread(input_directory / "large.tif")
    assert_array_equal(np.array(Image.open(saved_path))[observed], original[observed])


def test_panel_recovers_from_oversized_upload_with_default_options(
    page, default_lab, input_directory
):
    panel = Panel(default_lab)
    panel.enter_path("Picture", input_directory / "cat.tif")
    panel.upload_file("Mask", input_directory / "cat-mask.png")
    panel.restore_image(expected_text="cat.tif: restored 37 pixels")

    for _ in range(2):
        with page.expect_websocket():  # The server closes the connection, and the page reconnects.
            panel.start_upload("Picture", input_directory / "large.tif")
        panel.expect_text("large.tif (12.7 MB) has not arrived")
        panel.expect_no_result()
        default_lab.wait_for_kernel_connection()
        panel.restore_button.click()
        expect(panel.container.get_by_text("has not arrived")).to_have_count(2)
        panel.expect_no_result()

        panel.upload_file("Picture", input_directory / "cat.tif")
        panel.restore_image(expected_text="cat.tif: restored 37 pixels")

    panel.enter_path("Mask", "")
    panel.restore_image(expected_text="Nothing to do")
    panel.upload_file("Mask", input_directory / "cat-mask.png")  # the same file again
    panel.enter_path("Mask", "renamed.png")
    panel.restore_image(expected_text="cat.tif: restored 37 pixels")

    heights = CAT_IMAGE[..., 1] * np.float32(10)
    heights[50:53, 50:60] = np.nan
    tifffile.imwrite(input_directory / "heights.tif", heights)
    panel.enter_path("Mask", "")
    panel.enter_path("Picture", input_directory / "heights.tif")
    panel.restore_image(expected_text="heights.tif: restored 30 pixels")
    panel.save_button.click()
    saved_path = input_directory / "heights-restored.tif"
    panel.expect_text(f"Saved as {saved_path}")
    assert np.isfinite(tifffile.imread(saved_path)).all()
