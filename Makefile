# Each target sets up .venv first. It takes Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PAPERS := rcv1_delta rcv1_weighting rcv1_selection rcv1_timing mhcc mhcc_extended

.PHONY: demo install test lint reproduce sensitivity bench validate scale docs

demo: install
	$(BIN)/lithier run demo --out results/demo
	$(BIN)/lithier run mhcc --out results/demo/mhcc

install: .venv/.installed

test: .venv/.dev
	$(BIN)/python -m pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# In one command, so that each paper's claims share Holm's correction.
reproduce: install
	$(BIN)/lithier run $(PAPERS) --out results

sensitivity: install
	$(BIN)/lithier run rcv1_sensitivity

bench: .venv/.bench
	$(BIN)/python benchmarks/compare.py $(SETS)

validate scale: install
	$(BIN)/python benchmarks/$@.py

docs: install
	$(BIN)/python docs/generate

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	touch $@
