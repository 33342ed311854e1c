"""The inputs of the `moves` policy. Stored policies depend on them: never change them."""
