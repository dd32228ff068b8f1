PYTHON ?= python3
DEVICE ?= cuda
BIN := .venv/bin

.PHONY: validate install test test-slow lint notebooks notebook-outputs docs bench gpu

validate: .venv/product
	$(BIN)/lowdeg validate --out out/validate

install: .venv/product

test: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

test-slow: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/notebooks
	$(BIN)/jupyter lab notebooks

notebook-outputs: .venv/dev
	$(BIN)/python notebooks/store_outputs.py $(ONLY)

docs: .venv/dev
	$(BIN)/sphinx-build -W --keep-going -q -c docs . out/docs

gpu: .venv/dev
	$(BIN)/python -m pip install --quiet --editable ".[torch]"
	LOWDEG_TEST_DEVICE=$(DEVICE) $(BIN)/pytest tests/test_arrays.py tests/bases tests/estimators -k "device or arrays"
	$(BIN)/python -m benchmarks.gpu $(DEVICE)

bench: .venv/dev
	LOWDEG_CACHE=off $(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev .venv/notebooks: .venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/product
