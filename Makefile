# Needs only make and Python 3.11 or later. Each target installs what it uses into .venv.
#
#   make demo [GRAPH=edges.csv] [PARAMS='directed=follows'] [PORT=8000] [DATA_DIR=folder]
#   make test [TESTS=tests/core]
#   make lint
#   make chaos [FAULTS=300]
#   make test-bounds
#   make test-lowest
#   make bench [DATA=folder]

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt --editable
# Quicker than pip's own byte-compiling: it uses every core, and skips the packages' tests.
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x 'site-packages/.*/tests/' .venv/lib || true
# Or else every service that the tests start would compile the kernels at once.
WARM_UP := $(BIN)/python -c 'from hinsight.serving.warmup import warm_up; warm_up()'

.PHONY: demo test test-bounds test-lowest lint chaos bench
.DELETE_ON_ERROR:

# The shell, not make, expands the paths, so that they may hold spaces and quotes.
demo: .venv/installed
	@exec $(BIN)/hinsight demo $${PORT:+--port "$$PORT"} $${DATA_DIR:+--data-dir "$$DATA_DIR"} \
		$${PARAMS:+--params "$$PARAMS"} -- $${GRAPH:+"$$GRAPH"}

test: .venv/installed-dev
	$(WARM_UP)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(TESTS)

# Compiled code checks no index. This does, with a cache of its own, as numba's does not tell the two kinds apart.
test-bounds: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(CURDIR)/.venv/checked-kernels" $(BIN)/python -m pytest $(or $(TESTS),tests/core)

# The oldest version of each dependency that pyproject.toml allows: the demo, and the tests of users' files.
test-lowest: | $(BIN)/pip
	$(PYTHON) -m venv --clear .venv/lowest
	$(BIN)/python -m tests.lowest constraints > .venv/lowest/constraints.txt
	.venv/lowest/bin/pip install --quiet --constraint .venv/lowest/constraints.txt '.[dask]' hypothesis openpyxl pytest
	.venv/lowest/bin/python -m tests.lowest demo
	.venv/lowest/bin/python -m pytest tests/formats

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: .venv/installed-dev
	$(WARM_UP)
	$(BIN)/python -m tests.chaos $(FAULTS)
	$(BIN)/python -m tests.dask_chaos

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $${DATA:+"$$DATA"}
	$(BIN)/python -m benchmarks.service
	$(BIN)/python -m benchmarks.storage

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("hinsight needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing hinsight into .venv. This takes a minute or two, once."
	@$(INSTALL) .
	@$(COMPILE)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing hinsight and its test tools into .venv. This takes a minute or two, once."
	@$(INSTALL) '.[dev]'
	@$(COMPILE)
	@touch .venv/installed $@
