"""Both ends of the engine protocol, which docs/engines.md describes. Private."""

VERSION = 1
