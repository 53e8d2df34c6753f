PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test check chaos bench lint generate lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("seqtide needs Python 3.11 to 3.13; name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/seqtide compile
	touch $@

demo: install
	@exec $(BIN)/seqtide demo

# Each process starts a Kafka of its own, so more than four would cost more memory than they save time.
test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Thousands of the clock's timelines, and a long run of faults. SEED=7 gives other faults.
chaos: install
	TIMELINES=400 $(BIN)/pytest --timeout 0 tests/stream/test_promises.py
	$(BIN)/pytest tests/faults/chaos.py tests/faults/chaos_ray.py

# The faults of a running service, and the checks that need programs beyond Python and Java, such as Chromium.
check: export PATH := $(CURDIR)/.tools/bin:$(PATH)
check: install tests/system/node_modules
	$(BIN)/pytest tests/faults tests/system

tests/system/node_modules: tests/system/package-lock.json
	cd tests/system && npm ci --no-audit --no-fund
	touch $@

# The peers need older versions of some libraries, so they get an environment of their own.
bench: .venv-bench/installed
	.venv-bench/bin/python benchmarks/run.py $(ARGS)

.venv-bench/installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --editable '.[bench]'
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# Rewrites topics/, parts of deploy/ and the tables in docs/ after a change to a model, a metric or a setting.
generate: install
	$(BIN)/python scripts/generate.py

# Rewrites the pins after a change to pyproject.toml. Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --extra dev pyproject.toml -o requirements.txt
