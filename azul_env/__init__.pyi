from .agents.protocol import Agent as Agent
from .agents.specs import load_agent as load_agent
from .agents.user_policy import policy_agent as policy_agent
from .arena.evaluation import evaluate as evaluate
from .arena.round_robin import tournament as tournament
from .encoding.games import Games as Games
from .encoding.observation import action_mask as action_mask
from .encoding.observation import observation_sections as observation_sections
from .encoding.observation import observe as observe
from .encoding.symmetry import permute_factories as permute_factories
from .envs.recorder import RecordReplays as RecordReplays
from .envs.registration import env as env
from .replay.reading import read_replays as read_replays
from .review.analysis import analyse as analyse
from .rules.game import Game as Game
from .rules.move import Move as Move
from .rules.playout import playouts as playouts
from .support.errors import IllegalMoveError as IllegalMoveError

__version__: str
