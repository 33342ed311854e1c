"""What not every system can test."""

import os

import pytest

needs_posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no such signal or file")
