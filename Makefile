PYTHON ?= python3
BIN := .venv/bin

.PHONY: validate install test test-slow lint notebooks bench

validate: .venv/product
	$(BIN)/lowdeg validate --out out/validate

install: .venv/product

test: .venv/dev
	$(BIN)/pytest -n 2 -m "not slow"

test-slow: .venv/dev
	$(BIN)/pytest -n 2 -m slow
	$(BIN)/pytest -n 2 --nbmake notebooks

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/notebooks
	$(BIN)/jupyter lab notebooks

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
