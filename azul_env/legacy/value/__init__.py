"""The `value` network, with which the first release's `expert` searched."""
