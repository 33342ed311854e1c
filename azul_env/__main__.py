"""`python -m azul_env` is the `azul` command."""

from azul_env.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
