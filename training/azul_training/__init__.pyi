from .networks.afterstate import NUM_FACTS as NUM_FACTS
from .networks.board import BoardNetwork as BoardNetwork
from .policies import load_policy as load_policy
from .ppo.trainer import train as train
from .runs.curves import plot as plot
from .sb3.policies import AfterstatePolicy as AfterstatePolicy
from .sb3.policies import BoardPolicy as BoardPolicy
from .sb3.self_play import SelfPlay as SelfPlay
from .sb3.vec_env import make_vec_env as make_vec_env

def require_train_extra() -> None: ...
