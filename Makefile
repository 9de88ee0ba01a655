PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
C_FILES := $(wildcard jsonvalue/speedups/src/*.[ch])
C_WARNINGS := -Wall -Wextra -Werror
sysconfig = $$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_config_var("$(1)"))')

.PHONY: demo test test-unaccelerated test-sanitized test-portable test-newest test-lowest
.PHONY: test-install lint api bench fuzz providers

demo: $(VENV)/.core
	$(BIN)/python examples/demo.py
	$(BIN)/jsonvalue convert samples/orders.json --at '$$.orders' --to jsonl

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto

test-unaccelerated:
	JSONVALUE_NO_SPEEDUPS=1 $(MAKE) test

test-sanitized test-portable: test-%: $(VENV)/.test
	bash .ci/special-build $* $(abspath $(BIN))/python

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
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	for path in -UJSONVALUE_PORTABLE -DJSONVALUE_PORTABLE; do \
		$(CC) -std=c11 -O2 $(C_WARNINGS) $$path -isystem $(call sysconfig,INCLUDEPY) \
			-shared -fPIC -o /dev/null $(filter %.c,$(C_FILES)) || exit 1; \
	done

api: $(VENV)/.test
	$(BIN)/python tests/test_public_api.py

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ROWS)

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

# Installing builds the C module in place. The old one goes first, or it would hide a failed build.
INSTALLS := $(addprefix $(VENV)/.,core test dev bench fuzz)
$(INSTALLS): $(VENV)/.%: pyproject.toml setup.py $(C_FILES) $(CONSTRAINTS) | $(BIN)/python
	rm -f jsonvalue/speedups/_native$(call sysconfig,EXT_SUFFIX)
	$(BIN)/python -m pip install -q $(addprefix -c ,$(CONSTRAINTS)) -e '.$(filter-out [core],[$*])'
	$(BIN)/jsonvalue --version
	touch $@

.venv-python/bin/python:
	micromamba create -q -y -p $(CURDIR)/.venv-python -c conda-forge python

# Only what users install is held back: the test tools stay as new as these versions allow.
.venv-lowest/versions.txt: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q uv
	$(@D)/bin/uv pip compile pyproject.toml --python $(@D)/bin/python --resolution lowest-direct \
		--extra arrow --extra dask --extra remote --extra web --extra yaml --extra zstd \
		--no-deps --no-annotate --no-header --upgrade -o $@
