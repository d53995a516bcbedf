# Each target sets up .venv first. It takes Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Tests run in a process for each core, so BLAS gets one thread in each.
PARALLEL := --numprocesses logical --maxprocesses 4 --dist worksteal
# The git revision that `make bench` times beside the working tree.
RELEASE ?= 7523470
PAPERS := rcv1_delta rcv1_libsvm rcv1_weighting rcv1_selection rcv1_timing mhcc mhcc_extended
READINGS := rcv1_sensitivity mhcc_sensitivity mhcc_error_sensitivity
STUDIES := travel selectors rcv1_multilabel
MEASUREMENTS := calibrate coding_job few_examples memory precision reading scale validate weka_smo

.PHONY: selectors-scale selectors-default demo install test test-lowest lint fuzz reproduce sensitivity bench bench-quick docs $(STUDIES) $(MEASUREMENTS)

demo: install
	$(BIN)/lithier run demo --out results/demo
	$(BIN)/lithier run mhcc --out results/demo/mhcc

install: .venv/.installed

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(PARALLEL)

# The tests, with each dependency at the lower bound that pyproject.toml gives it.
# The JSON Schema in configs/ is spelt as the pinned pydantic spells it, so it is not compared.
test-lowest: .venv/lowest/.installed
	OMP_NUM_THREADS=1 .venv/lowest/bin/python -m pytest $(PARALLEL) -k "not test_generated_files"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

fuzz: .venv/.fuzz
	$(BIN)/python fuzz/run.py $(TARGETS)

# In one command, so that each paper's claims share Holm's correction.
reproduce: install
	$(BIN)/lithier run $(PAPERS) --out results

# With the papers' configs, whose verdicts count these readings. Their cells are cached after `reproduce`.
sensitivity: install
	$(BIN)/lithier run $(PAPERS) $(READINGS) --out results

$(STUDIES): install
	$(BIN)/lithier run $@

bench: .venv/.bench .venv/pecos/.installed
	$(BIN)/python benchmarks/commands.py --against $(RELEASE) $(SETS)
	$(BIN)/python benchmarks/compare.py $(SETS)
	$(BIN)/python benchmarks/labels.py
	$(BIN)/python benchmarks/kernels.py
	$(BIN)/python benchmarks/selectors_compared.py
	$(BIN)/python benchmarks/embeddings.py $(BENCH) $(SETS)

# The two pages against the peers, without the slowest of them.
bench-quick: .venv/.bench .venv/pecos/.installed
	$(BIN)/python benchmarks/compare.py --quick $(SETS)

$(MEASUREMENTS): install
	$(BIN)/python benchmarks/$@.py

# Beside the classifier at scale, its estimate of memory, and the selectors.
scale: memory selectors-scale
selectors-scale: install
	$(BIN)/python benchmarks/selectors_scale.py

selectors-default: install
	$(BIN)/python benchmarks/selectors_default.py

docs: install
	$(BIN)/python docs/generate

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.dev .venv/.bench .venv/.fuzz: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	touch $@

.venv/lowest/.installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear .venv/lowest
	grep -oE '[a-z-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > .venv/lowest/bounds.txt
	.venv/lowest/bin/pip install --quiet --disable-pip-version-check \
		--constraint .venv/lowest/bounds.txt --editable '.[dev]'
	touch $@

# PECOS needs NumPy 1, so it has an environment of its own, without the PyTorch that XR-Linear does not use.
# If it cannot be installed, the benchmark goes on and says so.
.venv/pecos/.installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/pecos
	-.venv/pecos/bin/pip install --quiet 'numpy<2' 'scipy<1.14' scikit-learn && \
		.venv/pecos/bin/pip install --quiet --no-deps libpecos==1.2.8
	touch $@
