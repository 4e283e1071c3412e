"""Write the site's download: an archive for running the chapters and labs, and the wheel.

Usage: python tools/pack_download.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from library_files import ROOT, build_library_files
from make_labs import build_lab_files

INCLUDE_PATTERNS = "LICENSE", "notebooks/*.ipynb", "book/*.md", "book/figures/*"


def write_downloads(output_directory: Path) -> None:
    """Write greedy-pursuit.zip and a copy of the wheel in it to `output_directory`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    with ZipFile(output_directory / "greedy-pursuit.zip", "w", ZIP_DEFLATED) as archive:
        for pattern in INCLUDE_PATTERNS:
            for path in sorted(ROOT.glob(pattern)):
                archive.write(path, path.relative_to(ROOT))
        for name, content in build_lab_files().items():
            archive.writestr(f"labs/{name}", content)
        for name, content in build_library_files().items():
            archive.writestr(name, content)
            if name.endswith(".whl"):
                (output_directory / name).write_bytes(content)


if __name__ == "__main__":
    write_downloads(Path(sys.argv[1]))
