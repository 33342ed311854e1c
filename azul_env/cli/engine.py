"""`azul engine`."""

from typing import Annotated

from azul_env.cli import flags


def command(
    agent: Annotated[str, flags.argument("SPEC", "The agent to serve, such as expert.")],
    allow_code: flags.AllowCode = False,
) -> None:
    """Serve an agent by the engine protocol, on standard input and output."""
    from azul_env.agents.engines.server import serve
    from azul_env.agents.specs import batch_agent

    serve(lambda _: batch_agent(agent, seed=0, allow_code=allow_code))
