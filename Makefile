PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --disable-pip-version-check $(PIP_FLAGS)

.PHONY: install demo test test-quick test-wheel test-lite lint

install: .venv/installed

demo: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo.sh

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

test-quick: .venv/installed-dev
	$(BIN)/python -m pytest -m 'not slow'

test-wheel:
	PYTHON="$(PYTHON)" scripts/check_wheel.sh

test-lite:
	PYTHON="$(PYTHON)" scripts/check_lite.sh

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: EXTRA := all
.venv/installed-dev: EXTRA := dev
.venv/installed .venv/installed-dev: setup.py constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@# Later pips reject the metadata of omegaconf 2.0, which fairseq pins.
	$(PIP_INSTALL) 'pip<24.1'
	$(PIP_INSTALL) -c constraints.txt -e '.[$(EXTRA)]'
	touch .venv/installed $@
