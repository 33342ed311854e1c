"""The decorators of compiled code, its cache and its intrinsics. Private."""
