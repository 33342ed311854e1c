"""Stops that come twice, or get lost."""

import contextlib
import signal

import pytest

from azul_env.support.signals import ending_with, stopping_as_on_ctrl_c
from tests.systems import needs_posix

pytestmark = needs_posix
BLOCKS = [stopping_as_on_ctrl_c, lambda: ending_with(lambda: None)]


@pytest.mark.parametrize("block", BLOCKS)
def test_a_signal_counts_after_one_that_was_swallowed(block):
    def work():
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        pytest.fail("the second signal was ignored")

    with pytest.raises(SystemExit, match="143"), block():
        work()


@pytest.mark.parametrize("block", BLOCKS)
def test_a_second_signal_does_not_disturb_the_tidying_up(block):
    done = []

    def work():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGHUP)
            done.append("tidied")

    with pytest.raises(SystemExit, match="143"), block():
        work()
    assert done == ["tidied"]
