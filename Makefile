PYTHON ?= python3
JOBS ?= 2
TORCH := torch==2.13.0
# Ray at the lowest version that we declare. Before changing it, check that the cluster of
# tests/integrations/conftest.py, which uses Ray's internals, still keeps to loopback.
LIBRARIES := "ray[rllib]==2.61.0" "torchrl==0.15.*" optuna
BIN := .venv/bin
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

# For the targets outside CI. CORE_TESTS may name fewer tests, or add options for pytest.
NEWEST_PYTHON := 3.14
CORE_TESTS ?= tests
TEST_TOOLS := pytest hypothesis pyte pygame-ce
DEPENDENCIES = $(shell $(PYTHON) -c 'import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"])')
FLOORS ?= $(shell echo '$(DEPENDENCIES)' | sed 's/,[^ ]*//g; s/>=/==/g')
# Wine's own C runtime lacks functions that NumPy calls, so Python's copy is used.
WINE := WINEPREFIX=$(CURDIR)/.venv-wine/prefix WINEDEBUG=-all \
	WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml=" wine
# apt with lists and downloads of its own, so that it needs no root and changes nothing else.
ARM_APT := apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
	-o Dir::State=$(CURDIR)/.venv-arm/apt -o Dir::State::status=/dev/null \
	-o Dir::Cache=$(CURDIR)/.venv-arm/apt -o Debug::NoLocking=1
ARM_TESTS ?= tests/rules tests/encoding/test_afterstates.py tests/agents/test_bots.py \
	tests/agents/test_expert.py -k stored

.PHONY: demo test test-integrations test-floors test-newest-python test-wine test-arm

demo: .venv/ready
	$(BIN)/azul train quick --out $(DEMO)
	$(BIN)/azul eval $(DEMO) --vs random --vs greedy --vs heuristic --save $(DEMO)/games.jsonl
	$(BIN)/azul watch $(DEMO) greedy

test: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -c "import onnxruntime, pygame, sb3_contrib"  # without these, their tests would be skipped
	$(BIN)/pytest -q -n $(JOBS)

# These need Ray, other RL libraries, or new venvs of their own. Most of these libraries'
# modules are never imported, so bytecode is written on first import and not by pip.
test-integrations: .venv-integrations/ready
	PYTHONDONTWRITEBYTECODE= .venv-integrations/bin/pytest -q -n $(JOBS) --dist loadfile \
		--durations=10 tests/integrations

# Each dependency of the core at its lowest version, with all else as new as that allows.
test-floors: .venv-floors/ready
	set -e; for floor in $(FLOORS); do \
		echo $$floor; \
		.venv-floors/bin/pip install -q --no-compile --upgrade --upgrade-strategy eager \
			$(DEPENDENCIES:%='%') $$floor; \
		PYTHONDONTWRITEBYTECODE= .venv-floors/bin/pytest -q tests/test_dependencies.py; \
	done

# The core install on the newest Python that both numba and PettingZoo support. Needs micromamba.
test-newest-python: .venv-newest/ready
	.venv-newest/bin/python -m pytest -q $(CORE_TESTS)

# The core install on a Windows Python. Needs micromamba and Wine.
test-wine: .venv-wine/ready
	$(WINE) .venv-wine/python.exe -m pytest -q $(CORE_TESTS)

# The stored games of the rules and the agents on an emulated Arm processor, where no test can
# start another process. Needs Debian 12 and its qemu-user-static.
test-arm: .venv-arm/ready
	PYTHONPATH=.venv-arm/packages:training qemu-aarch64-static -cpu neoverse-n1 -L .venv-arm \
		.venv-arm/usr/bin/python3.11 -m pytest -q $(ARM_TESTS)

# torch goes in first, so that stable-baselines3 does not pull in another build.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(TORCH)
	$(BIN)/pip install -q -e ".[train,onnx,dev]"
	touch $@

# A venv apart, since RLlib pins an older gymnasium.
.venv-integrations/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --no-compile $(TORCH)
	$(@D)/bin/pip install -q --no-compile -e ".[train,ray,openspiel,web]" $(LIBRARIES) \
		pytest pytest-xdist ipykernel nbclient playwright
	touch $@

.venv-floors/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --no-compile -e . pytest
	touch $@

.venv-newest/ready: pyproject.toml
	micromamba create -y -q -p ./$(@D) -c conda-forge python=$(NEWEST_PYTHON) pip
	$(@D)/bin/python -m pip install -q --no-compile -e . $(TEST_TOOLS)
	touch $@

# Wine 8 lacks functions that Python 3.12 and newer wheels of pydantic and safetensors call.
# This pip judges what is needed as on Linux, so it has to be told of colorama.
.venv-wine/ready: pyproject.toml
	rm -rf $(@D)
	micromamba create -y -q -p ./$(@D) --platform win-64 -c conda-forge python=3.11
	$(PYTHON) -m pip install -q --no-compile --target $(@D)/Lib/site-packages \
		--platform win_amd64 --python-version 3.11 --only-binary :all: . $(TEST_TOOLS) \
		colorama pydantic==2.7 safetensors==0.4.3
	rm -r $(@D)/Lib/site-packages/azul_env $(@D)/Lib/site-packages/azul_training
	printf 'Z:%s\n' $(CURDIR) $(CURDIR)/training > $(@D)/Lib/site-packages/azul.pth
	$(WINE) winecfg -v win10
	touch $@

.venv-arm/ready: pyproject.toml
	rm -rf $(@D)
	mkdir -p $(@D)/apt/lists/partial $(@D)/apt/archives/partial
	$(ARM_APT) update
	$(ARM_APT) install --download-only --no-install-recommends python3.11 libstdc++6
	for package in $(@D)/apt/archives/*.deb; do dpkg -x $$package $(@D); done
	$(PYTHON) -m pip install -q --no-compile --target $(@D)/packages --python-version 3.11 \
		--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
		--only-binary :all: . pytest hypothesis
	rm -r $(@D)/packages/azul_env $(@D)/packages/azul_training
	touch $@
