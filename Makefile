PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-newest test-lowest test-install lint api bench fuzz providers

demo: $(VENV)/.core
	$(BIN)/python examples/demo.py
	$(BIN)/jsonvalue convert samples/orders.json --at '$$.orders' --to jsonl

test: $(VENV)/.test
	$(BIN)/python -m pytest -q

# The newest Python on conda-forge, unless NEWEST names an interpreter.
NEWEST ?= .venv-python/bin/python
test-newest: | $(filter .venv-python/%,$(NEWEST))
	$(MAKE) test VENV=.venv-newest PYTHON=$(NEWEST)

test-lowest: .venv-lowest/versions.txt
	$(MAKE) test VENV=.venv-lowest CONSTRAINTS=$<

test-install:
	PYTHON=$(PYTHON) bash .ci/install

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

api: $(VENV)/.test
	$(BIN)/python tests/test_public_api.py

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(SUITE)

providers: $(VENV)/.core
	for sample in samples/*; do \
		name=$$(basename $$sample); \
		$(BIN)/jsonvalue codegen $$sample -o providers/$${name%.*}.py || exit 1; \
	done

SECONDS_TO_FUZZ ?= 60
fuzz: $(VENV)/.fuzz
	$(BIN)/python fuzz/run.py --seconds $(SECONDS_TO_FUZZ)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(addprefix $(VENV)/.,test dev bench fuzz): $(VENV)/.%: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(BIN)/python -m pip install -q $(addprefix -c ,$(CONSTRAINTS)) -e '.[$*]'
	touch $@

.venv-python/bin/python:
	micromamba create -q -y -p $(CURDIR)/.venv-python -c conda-forge python

# Only what users install is held back: the test tools stay as new as these versions allow.
.venv-lowest/versions.txt: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q uv
	$(@D)/bin/uv pip compile pyproject.toml --python $(@D)/bin/python --resolution lowest-direct \
		--extra arrow --extra dask --extra web --extra zstd \
		--no-deps --no-annotate --no-header --upgrade -o $@
