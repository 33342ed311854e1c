"""The agent `moves`."""

from azul_env.agents.policy_agent import ShippedAgent


class ShippedMovesAgent(ShippedAgent):
    name = _weights = "moves"
