# A Mac's python3 can be 3.9, so this takes the first that is new enough. Or name one: make PYTHON=/path/to/python
PYTHONS := python3 python3.15 python3.14 python3.13 python3.12 python3.11
IS_NEW := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for each in $(PYTHONS); do $$each $(IS_NEW) && break; done; echo $$each)
BIN := .venv/bin
VERSION ?= 2.1.358
WORKERS ?= 4
# By default a worker is handed a long run of tests, which it may still be at when the others have finished.
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal
NEEDS_PYTHON = $(PYTHON) $(IS_NEW) || { echo "Python 3.11 or later is needed. Install it (on a Mac: brew install python), or name it: make PYTHON=/path/to/python" >&2; exit 1; }
DEMO := .cache/demo

.PHONY: demo picture test test-all test-fast test-mac test-release sweep lint format bench soak fixtures lock

# Python packages, and with them the Claude Code that the tests and tools run.
.venv/ready: pyproject.toml requirements.lock
	@$(NEEDS_PYTHON)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# Only pty-claude's own dependencies. The SDK is there for the Claude Code that it bundles, and is never imported.
$(DEMO)/ready: pyproject.toml requirements.lock
	@$(NEEDS_PYTHON)
	@echo "Installing pty-claude and a Claude Code into $(DEMO)"
	@$(PYTHON) -m venv $(DEMO)
	@$(DEMO)/bin/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable .
	@$(DEMO)/bin/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock --no-deps claude-agent-sdk
	@touch $@

demo: $(DEMO)/ready
	@$(DEMO)/bin/python -m tests.tools.demo

# Draws the README's picture of the live list, from real runs.
picture: .venv/ready
	@$(BIN)/python -m tests.tools.picture

# All but what is marked `thorough`, or left out of a `sample`: tests/conftest.py
test: .venv/ready
	$(PYTEST) -m "not thorough"

test-all: .venv/ready
	$(PYTEST)

# The tests that start no Claude Code.
test-fast: .venv/ready
	$(BIN)/pytest tests/unit tests/module

# The tests that run under a Mac's limits: docs/development/testing.md
test-mac: .venv/ready
	$(PYTEST) tests/e2e/platforms/test_mac*.py

# The end-to-end tests on any release: make test-release VERSION=2.1.240, or VERSION=latest
test-release: .venv/ready
	version=$$(npm view @anthropic-ai/claude-code@$(VERSION) version) && \
	CLAUDE_VERSION=$$version $(PYTEST) tests/e2e

# Measures the table of releases, and writes it and docs/reference/releases.md.
sweep: .venv/ready
	@$(BIN)/python -m tests.tools.sweep $(PARTS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.tools.lint_module

format: .venv/ready
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# An editable install has no bytecode until it is compiled, and an installed package has.
bench: .venv/ready
	@$(BIN)/python -m compileall -q pty_claude
	@$(BIN)/python -m tests.tools.bench $(PARTS)

soak: .venv/ready
	@$(BIN)/python -m tests.tools.soak $(RUNS)

fixtures: .venv/ready
	CLAUDE_VERSION=$(VERSION) $(BIN)/python -m tests.tools.record

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate pyproject.toml -o requirements.lock
