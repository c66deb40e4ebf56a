# Ray has no build for Python 3.15, so 3.14 is preferred. Without it everything but sweeps and clusters works.
PYTHON ?= $(shell python3.14 -V >/dev/null 2>&1 && echo python3.14 || echo python3)
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install
CPU_TORCH := --no-deps --index-url https://download.pytorch.org/whl/cpu $(shell grep ^torch== requirements.txt)

.PHONY: run test lint pytest

run: .venv/installed
	$(BIN)/spanscope $(ARGS)

test: lint pytest

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/installed-for-tests
	$(BIN)/pytest --numprocesses=2 --dist=loadfile $(ARGS)

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 14) else "Spanscope needs Python 3.14 or newer: make PYTHON=python3.14")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(if $(filter no,$(CUDA)),$(INSTALL) $(CPU_TORCH))
	$(INSTALL) -r requirements.txt -e .
	touch $@

.venv/installed-for-tests: .venv/installed requirements-test.txt
	$(INSTALL) -r requirements-test.txt
	touch $@
