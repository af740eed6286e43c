PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
# The tests start hundreds of processes, and without this each could compile its imports afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test pytest lint benchmarks pins programs

setup: .venv/everything .venv/tools
	@sh scripts/install-programs.sh prometheus prometheus-alertmanager chromium libgl1 libegl1 libgomp1 git curl wget
	@if [ "$$(uname)" = Linux ]; then $(BIN)/python -m topline_cli.stack.triton_server; fi

demo: .venv/base
	$(BIN)/topline demo

test: setup
	$(MAKE) --jobs 2 lint pytest

# A third process fills the time in which the others wait for servers.
pytest:
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: setup
	$(BIN)/python -m benchmarks

pins: .venv/everything
	$(BIN)/uv pip compile --quiet --all-extras --no-header --no-annotate \
		--constraint constraints.txt pyproject.toml | grep -vE '^(cuda|nvidia|triton=)' > .venv/pins
	mv .venv/pins constraints.txt

programs:
	@sh scripts/install-programs.sh

.venv/base: pyproject.toml constraints.txt | programs
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/everything: .venv/base
	$(PIP) --no-compile --editable '.[camera,clouds,s3,train,dev]'
	touch $@

# For the tests of the Compose files, which are skipped without these two programs.
.venv/tools: | .venv/base
	@if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge \
			docker-compose=5.5.1 seaweedfs=4.18; \
	fi
