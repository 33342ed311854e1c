"""Alpha-beta, with its memory, move order and evaluations. Private."""
