# Every target sets up $(VENV) first. Choose the interpreter with `make book PYTHON=python3.15`.
PYTHON ?= python3
VENV ?= .venv
NOTEBOOKS ?= $(sort $(wildcard notebooks/*.ipynb))
FILES ?= $(NOTEBOOKS) $(if $(filter file,$(origin NOTEBOOKS)),$(wildcard book/*.md))

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
TESTING := $(VENV)/.test-installed
BUILT := _build/.built
BOOK_SOURCES := _config.yml _toc.yml requirements.txt $(shell find book labs notebooks pursuitlib tools -type f \
	-not -path 'notebooks/build/*' -not -path '*/__pycache__/*' -not -path '*/.*')

# One pytest worker for each core. More BLAS threads would only compete with the other workers.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=auto

.PHONY: help book kernels test test-quick test-bounds test-install test-pins test-browser lab labs refresh text bench lint

help:  ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1|/p' Makefile | awk -F'|' '{printf "%-19s %s\n", $$1, $$2}'

book: $(INSTALLED)  ## Build _build/html/index.html from the stored outputs
	rm -rf $(BUILT) _build/html
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going --quiet
	$(BIN)/python tools/pack_download.py _build/html/downloads
	touch $(BUILT)

kernels: $(INSTALLED)  ## Compile the kernels of the solvers and of inpaint ahead of their first use
	$(BIN)/python -m pursuitlib.warm_up

# The chapters run in reverse, so that the short first ones come last and the workers end together.
test: $(TESTING) kernels  ## Run the unit tests, the docstring examples and strict nbval
	$(PYTEST) --dist=worksteal
	OMP_NUM_THREADS=1 $(PYTEST) --dist=loadfile --no-loadscope-reorder --nbval --nbval-current-env \
		$$(ls -r $(NOTEBOOKS))

test-quick: $(TESTING) kernels  ## Run the library's tests, except those marked slow
	$(PYTEST) --dist=worksteal -m "not slow" --ignore=tests/book --ignore=tests/labs

test-bounds: $(TESTING)  ## Run the kernel tests with numba's bounds checking on
	OPENBLAS_NUM_THREADS=1 NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -k "not numpy" -m "not slow" \
		tests/compiled tests/solvers tests/images --ignore=tests/images/files

test-install: $(BUILT)  ## In a clean environment, use the wheel, the git URL and the site's download
	bash tools/check_install.sh $(BIN)/python

test-pins: $(TESTING)  ## Resolve the pins for every platform that we support
	bash tools/check_pins.sh $(BIN)/uv

test-browser: $(BUILT) $(TESTING) kernels  ## Test the site and JupyterLab in Chromium, and the site in Firefox
	$(BIN)/python -m pytest tests/browser

# The whole project is served, so that the chapters' links to book/ open.
# An upload to the image panel is one websocket message, which Jupyter otherwise caps at 10 MiB.
lab: kernels  ## Open the chapters in JupyterLab
	$(BIN)/jupyter-lab --LabApp.default_url=/lab/tree/notebooks --ServerApp.tornado_settings='{"websocket_max_message_size": 401000000}'

labs: $(INSTALLED)  ## Write the students' labs to handout/ (ARGS=--solutions for the marker's)
	$(BIN)/python tools/make_labs.py $(ARGS)

refresh: $(INSTALLED)  ## Execute the chapters and pages (or FILES=...), and store outputs and numbers
	$(BIN)/python tools/refresh_notebooks.py $(FILES)

text: $(INSTALLED)  ## Write stored values, numbers and citations into the text, running nothing
	$(BIN)/python tools/refresh_notebooks.py --text $(FILES)

# The two variables would pin OpenBLAS to kernels that may not be this processor's best.
bench: $(VENV)/.bench-installed  ## Compare speed with other libraries (ARGS=... is passed on)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ARGS)
	$(BIN)/python tools/refresh_notebooks.py book/results.md

lint: $(TESTING)  ## Check style, formatting and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BUILT): $(INSTALLED) $(BOOK_SOURCES)
	$(MAKE) book

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Python 3.15 or later is needed: set PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

# The last step builds matplotlib's font cache, whose notice would otherwise appear in a chapter's output.
$(INSTALLED): requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --no-compile -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps -e .
	$(BIN)/python -c 'import matplotlib.font_manager'
	touch $@

# The tests start many processes, which would each compile their imports if none may write bytecode.
$(TESTING): requirements-test.txt $(INSTALLED)
	$(BIN)/python -m pip install --quiet --no-compile -r requirements-test.txt
	$(BIN)/python -W ignore -m compileall -q -j 0 $(VENV)/lib
	touch $@

$(VENV)/.bench-installed: benchmarks/requirements.txt $(TESTING)
	$(BIN)/python -m pip install --quiet -r benchmarks/requirements.txt
	touch $@
