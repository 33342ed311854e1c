"""The pipeline that trains the value network of `expert`. Private."""
