PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: install demo test lint benchmarks constraints

install: $(VENV)/.installed

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py

# The tests start hundreds of processes. Where Python keeps no bytecode, each would compile the source again.
test: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q core workers service
	$(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 4 \
		--dist loadgroup --no-loadscope-reorder $(TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(or $(GRAPHS),$(error Name the folder of public graphs: GRAPHS=path))

# Pins the newest versions that work together, on every platform.
constraints: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Cutset needs Python 3.11 or later: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Cutset into $(VENV)"
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[postgres,s3,test,lint]'
	@touch $@

$(VENV)/.installed-bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[postgres,s3,test,bench]'
	@touch $@
