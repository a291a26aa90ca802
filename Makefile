PYTHON ?= python3
TARGET ?= demo:server
BIN := .venv/bin
READY := .venv/ready
LAB := tests/lab/rig/lab
PACKAGES := app backends core themes widgets
# Many tests wait in real time, so each core gets two workers, and an idle one takes tests from a busy one.
WORKERS ?= $(shell echo $$((2 * $$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN))))
PARALLEL = $(BIN)/pytest -n $(WORKERS) --maxprocesses 8 --dist worksteal
# Without cached bytecode, every worker and every nictune that a test starts compiles the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-quick test-skipped test-install lint lab lab-brief lab-full lab-up lab-down bench bench-here bench-guest reference screenshot

run: $(READY)
	@$(BIN)/nictune '$(TARGET)'

test: $(READY)
	$(PARALLEL) --skip-long

# These tests never wait, so one worker for each core is enough. Hypothesis marks the property tests itself.
NOT_QUICK := tests/app/cli tests/app/local tests/app/ui tests/backends/transports tests/bench tests/lab
test-quick: $(READY)
	$(BIN)/pytest -q -n logical --maxprocesses 4 --dist worksteal $(NOT_QUICK:%=--ignore=%) \
		-m 'not (slow or long or hypothesis or install or scan)'

test-skipped: $(READY)
	$(PARALLEL) --skipped

test-install: $(READY)
	$(BIN)/pytest -n 2 -m install tests/test_install.py

lint: $(READY) build/links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p nictune
	PYTHONPATH=build/links $(BIN)/lint-imports --no-cache

lab: $(READY)
	LAB_CLIENTS=5 $(LAB) test $(BIN)/pytest -m 'lab and not full' tests/lab --durations=5

lab-brief: $(READY)
	LAB_CLIENTS=5 $(LAB) test $(BIN)/pytest -m 'lab and brief' tests/lab --durations=5

lab-full: $(READY)
	LAB_CLIENTS=5 LAB_FULL=1 $(LAB) test $(BIN)/pytest -m 'lab and full' tests/lab --durations=5

lab-up:
	LAB_CLIENTS=5 $(LAB) up

lab-down:
	$(LAB) down

# Benchmarks need a quiet machine, and even an idle guest is busy. So the lab stands only for its own.
BENCH = $(BIN)/pytest -q -o python_files='bench_*.py' -o timeout=1800
bench:
	$(MAKE) --keep-going --jobs=1 bench-here bench-guest

# ONLY chooses benchmarks as pytest's -k does.
bench-here: $(READY)
	PYTHON=$(PYTHON) tests/bench/fetch-peers
	tests/fetch-sshd
	$(BENCH) tests/bench --ignore=tests/bench/bench_guest.py -k '$(ONLY)'

bench-guest: $(READY)
	$(LAB) test $(BENCH) tests/bench/bench_guest.py

reference: $(READY)
	$(BIN)/python docs/reference.py

screenshot: $(READY)
	$(BIN)/python docs/screenshot.py

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nictune needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

# The source folders install under the name nictune. Checkers need to see them by that name too.
build/links:
	mkdir -p $@/nictune
	touch $@/nictune/__init__.py
	for package in $(PACKAGES); do ln -sfn ../../../$$package $@/nictune/$$package; done
