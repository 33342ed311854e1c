PYTHON ?= python3
JOBS ?= 2
TORCH := torch==2.13.0
# Ray at the lowest version that we declare. Before changing it, check that the cluster of
# tests/integrations/conftest.py, which uses Ray's internals, still keeps to loopback.
LIBRARIES := "ray[rllib]==2.61.0" "torchrl==0.15.*"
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
	$(BIN)/pytest -q -n $(JOBS)

# These need Ray, other RL libraries, or new venvs of their own. Most of these libraries'
# modules are never imported, so bytecode is written on first import and not by pip.
test-integrations: .venv-integrations/ready
	PYTHONDONTWRITEBYTECODE= .venv-integrations/bin/pytest -q -n $(JOBS) --dist loadfile \
		--durations=10 tests/integrations

# torch goes in first, so that stable-baselines3 does not pull in another build.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(TORCH)
	$(BIN)/pip install -q -e ".[train,dev]"
	touch $@

# A venv apart, since RLlib pins an older gymnasium.
.venv-integrations/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --no-compile $(TORCH)
	$(@D)/bin/pip install -q --no-compile -e ".[train,ray]" $(LIBRARIES) pytest pytest-xdist \
		ipykernel nbclient
	touch $@
