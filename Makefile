# Each target sets up .venv first, through make.py. It takes Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PAPERS := rcv1_delta rcv1_libsvm rcv1_weighting rcv1_selection rcv1_timing mhcc mhcc_extended
READINGS := rcv1_sensitivity mhcc_sensitivity mhcc_error_sensitivity
STUDIES := travel selectors rcv1_multilabel
MEASUREMENTS := calibrate few_examples memory precision scale validate weka_smo

.PHONY: selectors-scale selectors-default demo install test test-lowest lint fuzz reproduce sensitivity bench bench-quick docs $(STUDIES) $(MEASUREMENTS)

demo test install:
	$(PYTHON) make.py $@

.PHONY: install-dev install-bench install-fuzz
install-dev install-bench install-fuzz: install-%:
	$(PYTHON) make.py install $*

# The tests, with each dependency at the lower bound that pyproject.toml gives it.
# The JSON Schema in configs/ is spelt as the pinned pydantic spells it, so it is not compared.
test-lowest: .venv/lowest/.installed
	$(PYTHON) make.py test --venv .venv/lowest -k "not test_generated_files"

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

fuzz: install-fuzz
	$(BIN)/python fuzz/run.py $(TARGETS)

# In one command, so that each paper's claims share Holm's correction.
reproduce: install
	$(BIN)/lithier run $(PAPERS) --out results

# With the papers' configs, whose verdicts count these readings. Their cells are cached after `reproduce`.
sensitivity: install
	$(BIN)/lithier run $(PAPERS) $(READINGS) --out results

# A paper that is added as a user would add one: a folder with a config, its methods and the printed values.
.PHONY: wang2012
wang2012: install
	PYTHONPATH=configs/wang2012 $(BIN)/lithier run configs/wang2012/wang2012.yaml

$(STUDIES): install
	$(BIN)/lithier run $@

bench: install-bench .venv/pecos/.installed
	$(BIN)/lithier fetch rcv1_multilabel selectors
	$(BIN)/python benchmarks/commands.py $(SETS)
	$(BIN)/python benchmarks/compare.py $(SETS)
	$(BIN)/python benchmarks/paths.py
	$(BIN)/python benchmarks/runner.py
	$(BIN)/python benchmarks/labels.py
	$(BIN)/python benchmarks/kernels.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/selectors_compared.py
	$(BIN)/python benchmarks/embeddings.py $(BENCH) $(SETS)

# The two pages against the peers, without the slowest of them.
bench-quick: install-bench .venv/pecos/.installed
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

.venv/lowest/.installed: pyproject.toml | install
	$(BIN)/python -m venv --clear .venv/lowest
	grep -oE '[a-z-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > .venv/lowest/bounds.txt
	.venv/lowest/bin/pip install --quiet --disable-pip-version-check \
		--constraint .venv/lowest/bounds.txt --editable '.[dev]'
	touch $@

# PECOS needs NumPy 1, so it has an environment of its own, without the PyTorch that XR-Linear does not use.
# If it cannot be installed, the benchmark goes on and says so.
.venv/pecos/.installed: | install-bench
	$(BIN)/python -m venv .venv/pecos
	-.venv/pecos/bin/pip install --quiet 'numpy<2' 'scipy<1.14' scikit-learn && \
		.venv/pecos/bin/pip install --quiet --no-deps libpecos==1.2.8
	touch $@
