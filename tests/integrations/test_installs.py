"""The package as users get it, in new venvs outside the checkout.

One venv takes a wheel and the newest dependencies, the other a git URL and the lowest versions that
pyproject.toml allows. Each is tested without extras, and then gains `train`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
TORCH = re.search(r"torch==\S+", (ROOT / "Makefile").read_text())[0]  # newer ones bring CUDA

PLAY_THE_ENVS = """
import gymnasium, numpy, pettingzoo, azul_env

aec = pettingzoo.make("aec", "Azul-v0", num_players=3, wall="grey", illegal="raise")
aec.reset(seed=0)
for _ in aec.agent_iter():
    seen, _, over, _, _ = aec.last()
    aec.step(None if over else seen["action_mask"].argmax())
assert aec.unwrapped.game.winners

single = gymnasium.make("azul_env:Azul-v0", illegal="raise", render_mode="rgb_array")
(_, info), over = single.reset(seed=0), False
while not over:
    _, reward, over, _, info = single.step(info["action_mask"].argmax())
assert reward == -1 and single.render().std() > 0

vector = gymnasium.make_vec("azul_env:Azul-v0", num_envs=8, illegal="raise")
(_, infos), ended = vector.reset(seed=0), numpy.zeros(8, bool)
while not ended.all():
    _, _, over, _, infos = vector.step(infos["action_mask"].argmax(axis=1))
    ended |= over
print(azul_env.__file__)
"""


def run(*command, folder, typed="", status=0):
    """Run a command that cannot import from the checkout, nor reach a Ray cluster."""
    hidden = "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "RAY_ADDRESS"
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(
        command, cwd=folder, env=variables, input=typed, capture_output=True, text=True, timeout=900
    )
    if done.returncode != status or "Traceback" in done.stderr:
        pytest.fail(f"Status {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}")
    return done


def lower_bounds(requirements):
    bounds = {}
    for requirement in map(Requirement, requirements):
        (bound,) = (each.version for each in requirement.specifier if each.operator == ">=")
        bounds[requirement.name] = Version(bound)
    return bounds


def roomy_ram_disk():
    """Where to put a venv, or None. With torch it is so many files that a disk can take minutes."""
    if sys.platform != "linux" or not os.access("/dev/shm", os.W_OK):
        return None
    disk = os.statvfs("/dev/shm")
    usable = disk.f_bavail * disk.f_frsize > 8 << 30 and not disk.f_flag & os.ST_NOEXEC
    return "/dev/shm" if usable else None


class Venv:
    def __init__(self, folder, source, *, lowest):
        venv.create(folder / "venv", symlinks=True)
        self.folder, self.bin = folder, folder / "venv" / "bin"
        self.source, self.lowest = source, lowest

    def pip(self, *args):
        pip = sys.executable, "-m", "pip", "--python", self.bin / "python"
        return run(*pip, *args, folder=self.folder).stdout

    def install(self, extra=None):
        wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(extra, [])
        bounds = lower_bounds(wanted) if self.lowest else {}
        pins = [f"{name}=={version}" for name, version in bounds.items() if name != "torch"]
        if extra == "train":
            pins.append(TORCH)
        package = f"azul-env[{extra}]" if extra else "azul-env"
        self.pip("install", "--no-compile", f"{package} @ {self.source}", *pins)

    def azul(self, line, **options):
        return run(self.bin / "azul", *line.split(), folder=self.folder, **options)

    def score(self, agent, opponent, games):
        out = self.azul(f"eval {agent} --vs {opponent} --games {games} --json").stdout
        (result,) = json.loads(out)["results"]
        assert result["games"] == games
        return result["score"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as one commit elsewhere, so that building leaves nothing in the checkout."""
    copy = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-z", "-co", "--exclude-standard", folder=ROOT).stdout
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for line in "init", "add .", "commit --no-verify --no-gpg-sign -m copy":
        run(*git, *line.split(), folder=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", repository, folder=folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module", params=["wheel-newest", "git-lowest"])
def core(request, repository, wheel):
    lowest = request.param == "git-lowest"
    url = repository.as_uri().replace("file://", "git+file://localhost")  # old pips need a host
    with tempfile.TemporaryDirectory(prefix="azul-", dir=roomy_ram_disk()) as folder:
        made = Venv(Path(folder).resolve(), url if lowest else wheel.as_uri(), lowest=lowest)
        made.install()
        yield made


def test_the_wheel_holds_the_two_packages_and_their_data(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    homes = {
        "azul_env": "azul_env",
        "training/azul_training": "azul_training",
        "configs": "azul_training/presets",
    }
    assert shipped == {
        f"{package}/{path.relative_to(repository / home).as_posix()}"
        for home, package in homes.items()
        for path in (repository / home).rglob("*")
        if path.is_file()
    }
    assert {"azul_env/py.typed", "azul_training/py.typed"} <= shipped
    assert "azul_training/presets/quick.yaml" in shipped
    assert any(re.fullmatch(r"azul_env/agents/weights/.+\.safetensors", name) for name in shipped)


def test_this_venv_has_the_lowest_ray_that_we_declare():
    from ray import __version__ as tested_by_the_other_files

    bounds = lower_bounds(PROJECT["optional-dependencies"]["ray"])
    assert bounds == {"ray": Version(tested_by_the_other_files)}


def test_the_core_brings_neither_torch_nor_ray(core):
    names = {package["name"] for package in json.loads(core.pip("list", "--format=json"))}
    assert "numba" in names
    assert not names & {"torch", "ray"}


def test_the_envs_run(core):
    out = run(core.bin / "python", "-c", PLAY_THE_ENVS, folder=core.folder).stdout
    assert Path(out.strip()).is_relative_to(core.folder)


@pytest.mark.parametrize(("agent", "games"), [("ppo", 40), ("expert:nodes=2000", 10)])
def test_the_shipped_agents_beat_greedy(core, agent, games):
    assert core.score(agent, "greedy", games) >= 0.8


def test_a_game_is_watched_and_replayed(core):
    watched = core.azul("watch ppo expert --seed 0 --save game.jsonl").stdout
    assert json.loads((core.folder / "game.jsonl").read_text())["winners"]
    assert core.azul("replay game.jsonl").stdout == watched
    core.azul("replay game.jsonl --gif game.gif")
    assert (core.folder / "game.gif").read_bytes().startswith(b"GIF89a")


def test_a_person_plays(core):
    tries = "".join(f"1{colour}F\n" for colour in "BYRKW")  # factory 1 has one of these
    core.azul("play --vs ppo --seat 0 --seed 0 --save mine.jsonl", typed=f"hint\n{tries}quit\n")
    (opening,) = json.loads((core.folder / "mine.jsonl").read_text())["rounds"]
    assert re.fullmatch("1.F", opening["moves"][0])
    assert len(opening["moves"]) == 2


def test_help_and_bad_usage(core):
    assert "tournament" in core.azul("--help").stdout
    assert "--games" in core.azul("eval --help").stdout
    assert "Missing argument" in core.azul("eval", status=2).stderr
    assert "--games" in core.azul("eval greedy --games many", status=2).stderr


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("train quick", "train"),
        ("expert", "train"),
        ("plot runs", "train"),
        ("eval greedy --ray 127.0.0.1:1", "ray"),
    ],
)
def test_a_missing_extra_gets_the_command_that_installs_it(core, line, extra):
    assert re.search(rf'pip install "\S*{extra}\S*"', core.azul(line, status=2).stderr)


def test_with_the_train_extra_it_trains(core):
    """This comes last, as the venv keeps the extra."""
    core.install("train")
    core.azul("train quick --out run --set steps=16384")
    assert core.score("run", "random", 40) >= 0.8
    assert any((core.folder / "run" / "tensorboard").iterdir())
    core.azul("plot run --out curves.png")
    assert (core.folder / "curves.png").read_bytes().startswith(b"\x89PNG")
