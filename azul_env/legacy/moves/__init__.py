"""The `moves` policy, which scores each move from designed features that look ahead."""
