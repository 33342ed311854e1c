PYTHON ?= python3
TORCH := torch==2.13.0
BIN := .venv/bin
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test test-integrations

demo: .venv/ready
	$(BIN)/azul train quick --out $(DEMO)
	$(BIN)/azul eval $(DEMO) --vs random --vs greedy --vs heuristic --save $(DEMO)/games.jsonl
	$(BIN)/azul watch $(DEMO) greedy

test: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

# torch goes in first, so that stable-baselines3 does not pull in another build.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(TORCH)
	$(BIN)/pip install -q -e ".[train,dev]"
	touch $@
