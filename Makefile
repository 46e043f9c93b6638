PYTHON ?= python3
BIN := .venv/bin
VERSION ?= 2.1.358

.PHONY: demo test test-fast test-release sweep lint format bench soak fixtures lock

# Python packages, and with them the Claude Code that everything below runs.
.venv/ready: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: .venv/ready
	@$(BIN)/python -m tests.tools.demo

test: .venv/ready
	$(BIN)/pytest --numprocesses 3

# The tests that start no process.
test-fast: .venv/ready
	$(BIN)/pytest tests/unit

# The end-to-end tests on any release: make test-release VERSION=2.1.240, or VERSION=latest
test-release: .venv/ready
	version=$$(npm view @anthropic-ai/claude-code@$(VERSION) version) && \
	CLAUDE_VERSION=$$version $(BIN)/pytest --numprocesses 3 tests/e2e

# Measures the table of releases, and writes it and docs/releases.md.
sweep: .venv/ready
	@$(BIN)/python -m tests.tools.sweep $(PARTS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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
