PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint lock openapi

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/rhyme demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: install
	$(BIN)/rhyme openapi > openapi.json

# Pins the versions that are installed now.
lock:
	$(BIN)/python -m pip freeze --all --exclude-editable > constraints.txt
