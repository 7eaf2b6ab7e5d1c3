# Each target sets up .venv first, from the versions in constraints.txt.
PYTHON ?= python3
PYTHONS := 3.11 3.12 3.13
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt --editable

# Tianshou and d3rlpy go into a layer on top of .venv, because they change what Stable-Baselines3
# does on import: it would load TensorBoard, and the old gym, which prints a warning.
LAYER := .venv/libraries
PACKAGES := -c 'import site; print(site.getsitepackages()[0])'

.PHONY: experiment test test-outside test-libraries lint docs benchmark supported-python

experiment: .venv/.installed  ## options go in ARGS, as in: make experiment ARGS=--quick
	$(BIN)/python experiments/dqn_from_mcts.py $(ARGS)

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

test-outside: .venv/.installed-dev  ## needs Chromium, Firefox ESR and GRhino
	$(BIN)/python -m pytest -m outside -n 2 --dist worksteal $(ARGS)

test-libraries: $(LAYER)/.installed
	$(LAYER)/bin/python -m pytest -m libraries -n 2 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

docs: .venv/.installed-docs  ## builds the manual; open site/docs/index.html
	$(BIN)/python -m sphinx --fail-on-warning --fresh-env --quiet --conf-dir docs . site

benchmark: .venv/.installed-peers
	$(BIN)/python experiments/benchmark.py $(ARGS)

supported-python: USED = $(firstword $(wildcard $(BIN)/python) $(PYTHON))
supported-python:
	@found=$$($(USED) -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null); \
	case " $(PYTHONS) " in *" $${found:=missing} "*) ;; *) \
	  echo "The pinned set-up needs one of Python $(PYTHONS), and $(USED) is $$found." \
	    "$(if $(wildcard .venv),Delete .venv and name,Name) one, as in: make PYTHON=python3.11" >&2; \
	  exit 1;; \
	esac

$(BIN)/python: | supported-python
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) ".[$*]"
	touch $@

$(LAYER)/.installed: .venv/.installed-dev
	$(BIN)/python -m venv --clear --without-pip $(LAYER)
	$(BIN)/python $(PACKAGES) > "$$($(LAYER)/bin/python $(PACKAGES))/below.pth"
	$(LAYER)/bin/python $(INSTALL) ".[tianshou,d3rlpy,tensorboard,mctx,peers]"
	touch $@
