PYTHON ?= python3
DATASET ?= demo
BIN := .venv/bin

.PHONY: book test lint install

# The shell reads DATASET from the environment, so a folder's name is never run as a command.
unexport DATASET
book: export BOOK_DATASET := $(value DATASET)
book: install
	@$(BIN)/cbirbook book --dataset "$$BOOK_DATASET"

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@
