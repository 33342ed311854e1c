"""The server of `--web`, without a socket. tests/integrations/test_browser.py clicks the page."""

import io
import socket
from pathlib import Path

import pytest

from azul_env import Game, read_replays
from azul_env.cli.main import main
from tests.replaying import SAMPLE

server = pytest.importorskip("azul_env.cli.web.server")
DEFAULT, REPLAY = "azul-games.jsonl", next(read_replays(SAMPLE))


class Page:
    """Asks as the page does. No search runs until `search` is called."""

    def __init__(self, site, opening):
        self.site, self.opening = site, opening
        self.client = server.make_app(site, opening, "token").test_client()

    def get(self, path="game", **query):
        return self.client.get(f"/token/{path}", query_string=query).json

    def post(self, action, text="", **form):
        form = {"action": action, "text": text, **self.get("version"), **form}
        return self.client.post("/token/game", data=form)

    def search(self):
        while self.site.worker.run_next(wait=0):
            pass

    @property
    def moves(self):
        return [frame["played"] for frame in self.get()["frames"] if frame["played"]]


@pytest.fixture
def web(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    pages = []
    monkeypatch.setattr(server, "serve", lambda *given, **_: pages.append(Page(*given[:2])))

    def run(*arguments):
        assert main([*map(str, arguments), "--web"]) == 0
        return pages[-1]

    return run


@pytest.fixture
def page(web):
    return web("play", "--vs=greedy", "--seed=1", "--judge=greedy")


def test_only_the_printed_address_is_answered(page):
    def status(path="/token/game", **headers):
        return page.client.get(path, headers=headers).status_code

    assert status() == status("/token/") == 200
    assert status(Host="localhost:9000", Origin="http://localhost:9000") == 200  # forwarded
    assert {status(path) for path in ("/", "/game", "/tokens/game", "/tökén/", "/token")} <= {
        403,
        308,
    }
    assert status(Host="other.example") == 400
    for origin in ("http://other.example", "http://localhost:1", "null"):
        assert status(Origin=origin) == 403
    assert status("/token/frames?line=" + "3R2+" * 3000) == 414
    assert page.post("move", "3W4" + " " * 9000).status_code == 413
    assert page.moves == []


@pytest.mark.parametrize(
    ("action", "form", "cause"),
    [
        ("move", {"text": "3B1"}, "factory 3 has no blue tile"),
        ("move", {"text": "<b>"}, "is not a move"),
        ("deal", {"text": "BBBB"}, "No deal is due"),
        ("undo", {}, "no move to take back"),
        ("review", {}, "when the game is over"),
        ("new", {"level": "bot.py:act"}, "The level must be"),
        ("new", {"level": 9}, "from 1 to 8"),
        ("new", {"own": 2}, "from 0 to 1"),
        ("play-on", {"study": 0, "move": 0}, "study"),
        ("quit", {}, "The action"),
    ],
)
def test_a_bad_request_gets_its_reason_and_changes_nothing(page, action, form, cause):
    before, response = page.get(), page.post(action, **form)
    assert (response.status_code, page.get()) == (400, before)
    assert cause in response.json["error"]


def test_a_request_cannot_name_the_file_to_save(page):
    page.post("save", "other.jsonl")
    assert [each.name for each in Path().iterdir()] == [DEFAULT]


def test_a_stale_or_doubled_request_does_nothing(web):
    page = web("play", "--vs=human", "--seed=1")
    for action, text, moves in (("move", "3W4", 1), ("move", "1R3", 2), ("undo", "", 1)):
        seen = page.get("version")
        statuses = [page.post(action, text, **seen).status_code for _ in range(2)]
        assert (statuses, len(page.moves)) == ([200, 409], moves)


def test_no_request_waits_for_a_search_and_a_late_answer_is_dropped(page, monkeypatch):
    assert page.post("move", "3W4").json["offers"] == []
    assert "not your turn" in page.post("move", "1R3").json["error"]
    agent = page.site.session.live.agent

    def act_while_the_user_undoes(game):
        assert page.post("undo").json["notice"] == "Took back 3W4."
        return game.legal_moves()[0]

    monkeypatch.setattr(agent, "act", act_while_the_user_undoes)
    page.search()
    assert page.moves == []


def test_an_offer_tells_what_would_fall(page):
    offers = {offer["move"]: offer for offer in page.get()["offers"]}
    assert list(offers) == list(map(str, Game(seed=1).legal_moves()))
    seen = [(offers[move]["fits"], offers[move]["floor"]) for move in ("3W4", "3W1", "3WF")]
    assert seen == [(4, ""), (1, "3 fall −4"), (0, "4 fall −6")]


def test_a_hint_is_news_but_leaves_a_click_valid(page):
    seen = page.get()
    assert page.get(news=seen["news"]) == {}
    page.post("hint")
    page.search()
    ((move, label),) = page.get(news=seen["news"])["frames"][-1]["arrows"]
    assert (label, page.post("move", move, version=seen["version"]).status_code) == ("best", 200)
    assert not any(frame["arrows"] for frame in page.get()["frames"])


def test_either_front_end_resumes_the_others_game(web, monkeypatch):
    moves = list(map(str, REPLAY.moves))
    page = web("play", "--vs=human", "--seed=1")
    page.post("move", moves[0])
    page.site.close()
    monkeypatch.setattr("sys.stdin", io.StringIO(moves[1]))
    assert main(["play", "--resume", DEFAULT]) == 0
    page = web("play", "--resume", DEFAULT)
    page.post("move", moves[2])
    page.site.close()
    assert [replay.moves for replay in read_replays(DEFAULT)] == [REPLAY.moves[:3]]


def test_a_new_game_keeps_the_one_before(page):
    page.post("move", "3W4")
    assert page.post("new", level=1, own=1).json["names"] == ["level:1", "human"]
    page.search()
    page.site.close()
    saved = [(replay.players, len(replay.moves)) for replay in read_replays(DEFAULT)]
    assert saved == [(("human", "greedy"), 1), (("level:1", "human"), 1)]


def test_a_real_table_is_followed(web):
    page, (first, second, *_) = web("play", "--deals=ask"), REPLAY.rounds
    assert (page.get()["awaitsDeal"], page.get()["offers"]) == (True, [])
    page.post("deal", " ".join(first.factories))
    for move in first.moves:
        view = page.post("move", str(move)).json
    assert (view["awaitsDeal"], set(view["frames"][-1]["factories"])) == (True, {""})
    view = page.post("deal", " ".join(second.factories)).json
    assert view["frames"][-1]["factories"] == list(second.factories)
    assert page.post("new").json["awaitsDeal"]


def test_a_failing_agent_or_judge_is_told_and_the_board_stays(web):
    Path("bad.py").write_text("def act(game): raise RuntimeError('oops')")
    page = web("play", "--vs=bad.py:act", "--seat=1")
    page.search()
    assert "oops" in page.get()["notice"]
    page = web("replay", SAMPLE, "--game=4", "--analyse=bad.py:act")
    page.get("offers", study=0, move=0)
    page.search()
    assert "oops" in page.get("progress", study=0)["notice"]
    assert len(page.get("frames", study=0)["frames"]) == 6
    assert page.get("offers", study=0, move=0)["offers"]


@pytest.mark.parametrize("judge", ["expert:nodes=200", "ppo", "greedy"])
def test_a_study_values_every_move_and_judges_any(web, judge):
    page = web("replay", Game(seed=1).to_text(), "--analyse", judge)
    line = {"study": 0, "after": 0, "line": "3WF"}
    assert page.get("offers", move=0, **line)["settled"] is False
    page.search()
    offers, frames = (
        page.get("offers", move=0, **line)["offers"],
        page.get("frames", **line)["frames"],
    )
    values = {offer["move"]: offer["value"] for offer in offers}
    assert (len(values), all(values.values())) == (len(Game(seed=1).legal_moves()), True)
    played, better = frames[-1]["notes"][:2]
    assert played["text"].startswith(f"3WF {values['3WF']}")
    assert better["text"].startswith(f"{offers[0]['move']} {offers[0]['value']}")


def test_a_variation_keeps_the_deals_and_can_be_played_on(web):
    page, before = web("replay", SAMPLE, "--analyse=greedy"), SAMPLE.read_bytes()
    line = {"study": 0, "after": 8, "line": "CWF"}
    assert page.get("frames", **line)["frames"][-1]["factories"] == list(REPLAY.rounds[1].factories)
    assert "not allowed" in page.get("frames", **line | {"line": "1B1"})["error"]
    assert "Choose a level" in page.post("play-on", move=9, **line).json["error"]
    assert page.post("play-on", move=9, level=2, **line).json["names"] == ["level:2", "human"]
    page.site.close()
    (saved,) = read_replays(DEFAULT)
    assert (str(saved.moves[-1]), len(saved.moves), SAMPLE.read_bytes()) == ("CWF", 9, before)


def test_a_port_in_use_is_told(azul):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = azul(f"play --web --judge greedy --port {taken.getsockname()[1]}")
    assert (run.status, "Cannot use port" in run.err) == (2, True)
