"""Configs are checked before any work starts."""

import gzip
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from azul_env.networks.checkpoint import shipped_path
from azul_env.rules.setting import SETTINGS
from azul_env.support.documents import parse_yaml
from azul_env.support.errors import AzulError
from azul_training.expert.config import ExpertConfig, Stage
from azul_training.ppo.config import TrainConfig
from azul_training.runs.config_files import (
    ConfigSection,
    dump_config,
    load_config,
    new_config,
    presets,
)

DOCS = Path(__file__).parents[3] / "docs"
EXPERTS = {name for name in presets() if name.startswith("expert")}
EXPERT = shipped_path("expert", SETTINGS[4])
TEXT = (
    "# mine\nsteps: 1e6\nwall: gray\n\nppo:\n  learning_rate: 3e-4\nsnapshots: {every: 1_000_000}\n"
)


def defaults(kind):
    found = {}
    for name, field in kind.model_fields.items():
        if isinstance(field.default, ConfigSection):
            found |= {f"{name}.{key}": each for key, each in defaults(type(field.default)).items()}
        else:
            found[name] = field.default
    return found


def test_the_presets_load_and_cover_every_setting():
    assert {load_config(ExpertConfig, name).setting for name in EXPERTS} == set(SETTINGS)
    configs = {name: load_config(TrainConfig, name) for name in presets().keys() - EXPERTS}
    assert configs.keys() > {"quick", "strong", "vs-bot", "mlp"}
    assert tuple(configs[f"{n}p-{wall}"].setting for n, wall in SETTINGS) == tuple(SETTINGS)


@pytest.mark.parametrize("preset", sorted(EXPERTS))
def test_a_preset_still_has_every_stage_number_that_a_release_had(preset):
    last = 6 if preset == "expert" else 2
    assert new_config(ExpertConfig, preset, f"stages.{last}.games=7").stages[last].games == 7


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        gzip.compress(TEXT.encode()),
    ],
    ids=["plain", "mark", "utf-16", "crlf", "gzip"],
)
def test_a_file_reads_however_it_was_saved_and_numbers_however_they_are_written(content):
    Path("mine.yaml").write_bytes(content)
    config = load_config(TrainConfig, "mine.yaml")
    assert (config.steps, config.snapshots.every) == (1_000_000, 1_000_000)
    assert (config.ppo.learning_rate, config.wall) == (0.0003, "grey")


def test_overrides_reach_sections_and_mappings_and_survive_a_dump():
    changes = ["steps=2e3", "ppo.envs=16", "opponents.runs/a.b=0.5", "policy.name=mlp"]
    changes += ["policy.layers=[4, 4]"]
    config = new_config(TrainConfig, "quick", changes)
    assert (config.steps, config.ppo.envs, config.policy.layers) == (2000, 16, [4, 4])
    assert config.games_by_opponent() == {"self": 11, "runs/a.b": 5}
    Path("dumped.yaml").write_text(dump_config(config))
    assert load_config(TrainConfig, "dumped.yaml").model_dump() == config.model_dump()


def test_dotted_keys_and_nested_ones_mean_the_same_and_keep_the_rest_of_a_section():
    assert load_config(TrainConfig, {"ppo.envs": 64, "ppo": {"clip": 1}}, None).ppo.envs == 64
    nested = load_config(TrainConfig, "strong", {"ppo": {"envs": 64}})
    assert nested == load_config(TrainConfig, "strong", "ppo.envs=64")
    assert nested.ppo.minibatch == load_config(TrainConfig, "strong").ppo.minibatch != 512
    stages = load_config(ExpertConfig, "expert", ["stages.1.games=2"]).stages
    assert [stage.games for stage in stages[:2]] == [6000, 2]


@pytest.mark.parametrize("in_file", ["reach", "td_lambda"])
@pytest.mark.parametrize("in_flag", ["reach", "td_lambda"])
def test_reach_is_still_read_as_td_lambda(in_file, in_flag):
    source = {"stages": [{in_file: 0.1}, {in_file: 0.2}]}
    config = load_config(ExpertConfig, source, f"stages.1.{in_flag}=0.3")
    assert [stage.td_lambda for stage in config.stages] == [0.1, 0.3]
    assert load_config(ExpertConfig, {}, f"stages.0.{in_flag}=0.3").stages[0].td_lambda == 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("quik", "Did you mean 'quick'"),
        ("quick --set stpes=1", "unknown key 'stpes'. Did you mean 'steps'"),
        ("quick --set ppo.env=1", "Did you mean 'envs'"),
        ("quick --set learning_rate=1", "Did you mean 'ppo.learning_rate'"),
        ("quick --set ppo.minibatch=1000", "1,000, which does not divide .* 256 envs × 32 = 8,192"),
        ("quick --set ppo.envs=1e9", r"would take [\d,]+ GB"),
        ("quick --set steps=0", "In steps: .* greater than or equal to 1, not 0"),
        ("quick --set steps=1.5", "In steps"),
        ("quick --set steps=true", "a number, not True"),
        ("quick --set ppo.clip=.nan", "In ppo.clip"),
        ("quick --set steps", "looks like ppo.envs=64"),
        ("quick --set steps.more=1", "steps has no keys"),
        ("quick --set wall=gery", "Did you mean 'grey'"),
        ("quick --set version=2", "version 2"),
        ("quick --set opponents.self=0", "at least one opponent"),
        ("quick --set opponents.greedy=1e-9", "none of 256 envs"),
        ("quick --set opponents.gready=1", "Did you mean 'greedy'"),
        (f"3p-grey --set start_from={EXPERT}", "needs a policy"),
        ("moves --set num_players=4 --set ppo.rollout=4", "takes 5 steps"),
        ("quick --set policy.width=100", "multiple of 64"),
        ("quick --set steps=300.500", "write 300_500"),
        ("quick --set steps=1,5M", "as in 1500000"),
        ("quick --set ppo.clip=0,2", "as in 0.0003"),
        ("quick --set policy.name=move", "Did you mean 'moves'"),
        ("quick --set device=abacus", "device 'abacus'"),
        ("quick --set start_from=nowhere", "nowhere"),
        ("quick --set policy.options.width=1", "options are for your own class"),
        ("quick --set policy.layers=[8]", "layers are for the policy 'mlp'"),
        ("mlp --jobs 2", "in one process"),
        ("--resume", "Name a preset"),
    ],
)
def test_a_bad_command_is_refused_before_anything_is_written(arguments, message, azul):
    status, out, err = azul(f"train {arguments}")
    assert (status, out) == (2, "")
    assert re.search(message, err), err
    assert not list(Path().iterdir())


KEYS = st.sampled_from([*defaults(TrainConfig), "ppo", "version", "", "opponents.x"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | st.integers(), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=2), st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_values_give_a_config_or_our_own_error(values, overrides):
    try:
        config = load_config(TrainConfig, values, overrides)
    except AzulError:
        return
    assert sum(config.games_by_opponent().values()) == config.ppo.envs


@pytest.mark.parametrize(("kind", "page"), [(TrainConfig, "training.md"), (Stage, "expert.md")])
def test_the_manual_gives_every_key_and_its_default(kind, page):
    rows = dict(
        re.findall(r"^\| `([\w.]+)` \| `(.+?)` \|", (DOCS / page).read_text(), re.MULTILINE)
    )
    assert {key: parse_yaml(value, name=key) for key, value in rows.items()} == defaults(kind)


@pytest.mark.parametrize(
    ("typed", "number"),
    [("10M", 10**7), ("1.5m", 1_500_000), ("300 k", 300_000), ("1,000,000", 10**6),
     ("1.000.000", 10**6), ("1 000 000", 10**6), ("1'000", 1000), ("300.0", 300)],
)  # fmt: skip
@pytest.mark.filterwarnings("error")
def test_a_count_is_read_as_people_write_it(typed, number):
    Path("mine.yaml").write_text(f"steps: {typed}")
    assert load_config(TrainConfig, "mine.yaml").steps == number
    assert load_config(ExpertConfig, {}, f"stages.0.games={typed}").stages[0].games == number


def test_a_point_that_may_mark_thousands_gets_a_warning_only_in_a_count():
    with pytest.warns(UserWarning, match="300.000 is read as 300. .* write 300_000") as caught:
        config = load_config(TrainConfig, {}, ["steps=300.000", "reward.win=1.000"])
    assert (len(caught), config.steps, config.reward.win) == (1, 300, 1)


def test_a_section_whose_keys_are_all_commented_out_is_empty():
    Path("mine.yaml").write_text("ppo:\n#  envs: 64\npolicy:\n  # name: mlp\n  options:\nsteps: 9")
    assert load_config(TrainConfig, "mine.yaml") == load_config(TrainConfig, {"steps": 9})


@pytest.mark.parametrize(
    ("preset", "change"),
    [("mlp", "policy.trunk=512"), ("moves", "policy.width=128"), ("moves", "ppo.rare_move=0"),
     ("quick", "precision=float32"), ("quick", "snapshots.keep=2"), ("quick", "ppo.stagger=32")],
)  # fmt: skip
def test_a_key_that_has_no_effect_gets_a_warning(preset, change):
    with pytest.warns(UserWarning, match=rf"^{re.split('[.=]', change)[0]}[\w.]* has no effect"):
        new_config(TrainConfig, preset, change)


def test_a_config_written_for_a_shallower_ppo_takes_the_depth_of_the_shipped_one():
    with pytest.warns(UserWarning, match=r"policy\.depth = 1, but 'ppo' has 2"):
        config = new_config(TrainConfig, "exploit", ["num_players=3", "policy.depth=1"])
    assert config.policy.depth == 2


@pytest.mark.parametrize(
    ("preset", "change"), [("quick", "start_from=ppo"), ("exploit", "ppo.final_learning_rate=2e-3")]
)
def test_a_rate_that_would_spoil_the_shipped_ppo_gets_a_warning(preset, change):
    with pytest.warns(UserWarning, match="of 0.002, the shipped `ppo` first gets much weaker"):
        new_config(TrainConfig, preset, change)


@pytest.mark.filterwarnings("error")
def test_no_preset_has_a_key_without_effect():
    for name in presets().keys() - EXPERTS:
        assert new_config(TrainConfig, name).steps


def test_a_path_that_reads_as_a_number_gets_advice():
    with pytest.raises(AzulError, match=r"not 0\.0003\. .* \./ before it"):
        load_config(TrainConfig, {}, ["start_from=3e-4"])


@pytest.mark.parametrize("name", ["3e-4", "08", "1_0", "0x1F", "1.", "no", "1:30", "2026-01-01"])
def test_text_that_looks_like_something_else_survives_a_dump(name):
    config = load_config(TrainConfig, {"start_from": name, "opponents": {name: 1}})
    Path("dumped.yaml").write_text(dump_config(config))
    assert load_config(TrainConfig, "dumped.yaml") == config
