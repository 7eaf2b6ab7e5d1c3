# Each target sets up .venv first, from the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: experiment test lint benchmark

experiment: .venv/.installed  ## options go in ARGS, as in: make experiment ARGS=--quick
	$(BIN)/python experiments/dqn_from_mcts.py $(ARGS)

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.installed-peers
	$(BIN)/python experiments/benchmark.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
