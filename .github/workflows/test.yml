name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Lint, types and every test, with training, Ray and other libraries.
  full:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      # PyPI's torch for Linux is the CUDA build. pip prefers this index's "+cpu" of the same version.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Let Chromium make its sandbox, which Ubuntu forbids to users other than root
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: make test-floors

  # The install without extras, on the oldest Python and the newest that its dependencies allow.
  core:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e . pytest pytest-xdist hypothesis pyte pygame-ce
      - run: python -m pytest -q -n auto

  training:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install ".[train]"
      - run: azul train quick --seeds 2 --jobs 2 --set steps=50000 --out runs/sweep
      - run: azul eval runs/sweep/seed-0 --vs greedy --games 100
