"""A stock MaskablePPO model as an agent. Train one with any of the maskable_ppo examples, then:

azul eval examples/stock_model_agent.py:agent --vs random --vs greedy --games 200
"""

from sb3_contrib import MaskablePPO

from azul_env import Game, Move, action_mask, observe

model = MaskablePPO.load("maskable_ppo.zip")  # this unpickles: load only files that you trust


def agent(game: Game) -> Move:
    action, _ = model.predict(observe(game), action_masks=action_mask(game), deterministic=True)
    return game.to_move(action)
