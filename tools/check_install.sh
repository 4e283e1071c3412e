#!/usr/bin/env bash
# Test the three installation methods in a clean virtual environment outside the checkout: the
# wheel in the built site, the requirements.txt in its download, and the git URL of the commit.
# Usage: check_install.sh [PYTHON]
set -euo pipefail
project_root=$(cd "$(dirname "$0")/.." && pwd)
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT

"${1:-python3}" -m venv "$temporary_directory/env"
export PATH=$temporary_directory/env/bin:$PATH PIP_QUIET=1
unset PYTHONPATH
python -m zipfile --extract "$project_root/_build/html/downloads/greedy-pursuit.zip" "$temporary_directory/download"
cd "$temporary_directory/download"

pip install --no-compile ./*.whl
python -I - <<'PYTHON'
import sys
from importlib.resources import files
from importlib.util import find_spec

import numpy as np
import pursuitlib as pl

assert pl.__file__.startswith(sys.prefix), pl.__file__
assert files("pursuitlib").joinpath("py.typed").is_file()
assert not any(map(find_spec, ["matplotlib", "skimage", "sklearn", "jupyter_book", "dask"]))

rows, columns = np.mgrid[:48, :48]
image = 0.5 + 0.4 * np.sin(rows / 5) * np.cos(columns / 7)
observed = np.random.default_rng(0).random(image.shape) < 0.3
assert abs(pl.inpaint(np.where(observed, image, np.nan)) - image).mean() < 0.01
assert pl.omp(np.eye(2), [0, 3]).support.tolist() == [1]
PYTHON
echo "The wheel installs and runs without the optional dependencies"

pip install --no-compile -r requirements.txt
jupyter execute notebooks/01_*.ipynb
python -I -c 'import pursuitlib.widgets.studio'
(cd labs && python -c 'from checks import lab1, lab2, lab3, lab4')
echo "A chapter runs, and the labs' checks load, from the site's download"

pip install --force-reinstall --no-deps "git+file://$project_root"
python -I -c 'import pursuitlib as pl; assert pl.omp([[1.0]], [2.0]).n_atoms == 1'
echo "The git URL installs"
