"""The files that install the book's library and JupyterLab without the repository."""

import tempfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def build_library_files() -> dict[str, bytes]:
    """Build the wheel and the files that `pip install -r requirements.txt` reads, by file name."""
    builder = WheelBuilder(str(ROOT))
    with tempfile.TemporaryDirectory() as build_directory:
        (wheel_path,) = map(Path, builder.build(directory=build_directory, versions=["standard"]))
        requirements = f"-c constraints.txt\n./{wheel_path.name}[notebooks]\njupyterlab\n"
        return {
            wheel_path.name: wheel_path.read_bytes(),
            "constraints.txt": (ROOT / "requirements.txt").read_bytes(),
            "requirements.txt": requirements.encode(),
        }
