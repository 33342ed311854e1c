"""The speed and memory targets. From the repository's root: `python -m benchmarks [PART ...]`."""
