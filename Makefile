PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test lint openapi constraints model

# Serve, after sending the example through the API. Flags go in ARGS, as in `make run ARGS="--port 8080"`.
run: .venv/installed
	$(BIN)/limbwise serve --demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m limbwise_service.api.app | diff -u openapi/openapi.json - || \
		{ echo "openapi/openapi.json is stale: run make openapi."; exit 1; }

openapi: .venv/installed
	spec=$$($(BIN)/python -m limbwise_service.api.app) && printf '%s\n' "$$spec" > openapi/openapi.json

# Needs uv. It keeps the pins that still fit; ARGS=--upgrade renews them all.
constraints:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@$(PYTHON) .ci/check_platform.py
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, which takes a minute or two the first time."
	$(INSTALL) .
	@$(BIN)/python -m compileall -q engine worker service
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, with the development tools."
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed

.venv/installed-model: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, with PyTorch and the lifelike bodies."
	$(INSTALL) '.[train,lifelike]'
	@touch $@ .venv/installed

# All that is learned and ships. MOTION is one or more folders of motion capture; see docs/training.md.
model: .venv/installed-model
	$(BIN)/python -m limbwise.training.bundled $(MOTION) $(ARGS) \
		--credits "$$(sed -n '/^## Motion data/,/^## Example/p' CREDITS.md | sed '$$d')"
