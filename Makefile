# Each target makes its own virtual environment in .venv.

IS_RECENT = -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null
PYTHON ?= $(shell for python in python3 python3.15 python; \
	do $$python $(IS_RECENT) && echo $$python && break; done)
BIN = .venv/bin

# The URL travels in the environment, so that the shell never reads its & or quotes.
ifeq ($(origin URL),command line)
override DEMO_URL := $(value URL)
export DEMO_URL
unexport URL
endif

.PHONY: demo setup test lint bench

demo: .venv/installed
	@$(BIN)/python -m example.demo $${DEMO_URL:+"$$DEMO_URL"}

setup: .venv/installed
	@echo "Ready. Run: source $(BIN)/activate"

test: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses auto

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	npm install --no-package-lock --no-audit --no-fund
	npm run lint

bench: .venv/installed-test
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "linkgraph needs Python 3.15 or later." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@ .venv/installed
