"""What results and checkpoints say they were made with."""

ENV_ID = "Azul-v0"


def package_version() -> str:
    from importlib.metadata import version  # slow to import

    return version("azul-env")
