PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs fuzz study

demo: $(VENV)/.core
	$(BIN)/scaffoldc examples/spoon.scaf examples/coffee.jpg -q "Where is the spoon?" -o out/demo.png

# Tests that run a model are skipped unless the `local` extra is installed in the same environment.
test: $(VENV)/.test
	$(BIN)/pytest -q

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.core
	$(BIN)/python -m scaffoldlang.compiler.reference > docs/reference.md
	$(BIN)/python docs/pictures.py

fuzz: $(VENV)/.core
	$(BIN)/python -m fuzz

study: $(VENV)/.local
	$(MAKE) -f study/Makefile SCAFFOLDC=$(BIN)/scaffoldc

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.test $(VENV)/.dev $(VENV)/.local: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
