import signal

from azul_env import read_replays
from tests.cli.pseudo_terminal import Terminal
from tests.replaying import SAMPLE

UP, DOWN, RIGHT, LEFT, HOME, END = (f"\x1b[{letter}" for letter in "ABCDHF")


def test_the_viewer_obeys_every_key():
    with Terminal("replay", SAMPLE, "--analyse", "greedy") as terminal:
        terminal.type("", "game 1/5", "move 0/48", "paused", "north to move.", "▐R▌")
        terminal.type(RIGHT, "north takes 4 white from factory 3 to line 4.", "played: 3W4")
        terminal.type("a", "move 1/48")
        terminal.wait_until(lambda: "played:" not in terminal.text)
        terminal.type("m", "Press a to analyse first.")
        terminal.type(DOWN, "Round 2", "move 9/48")
        terminal.type(LEFT, "Round 1 is scored: north +3, south +2.")
        terminal.type(DOWN + DOWN + UP, "Round 2", "move 9/48")
        terminal.type(END, "north wins with 50 points.", "move 48/48")
        terminal.type(HOME + "-", "move 0/48", "paused 0.5/s")
        terminal.type(" ", "playing")
        terminal.type("+" * 10, "move 48/48", "paused 512/s")
        terminal.type(HOME + "t", "RRRW/BBYK/WWWW/RKKW/BYRK - | 0")
        terminal.type("?", "one round forward")
        terminal.type("xp", "This is the first game.")
        terminal.type("nnn" + END, "game 4/5", "Round 1", "b forfeits the game.", "─ d ─")
        terminal.resize(160, 40)
        terminal.wait_until(lambda: terminal.screen.display[5].count("╭") == 4)
        terminal.type("nn", "game 5/5", "holds only 5 games")
        terminal.type("q")
        assert terminal.exit_status() == 0


def test_the_viewer_finds_the_mistakes(tmp_path):
    file = tmp_path / "games.jsonl"
    with Terminal("watch", "greedy", "random", "--seed=1", "--speed=200", "--save", file) as live:
        assert live.exit_status() == 0  # it leaves by itself, with the result on the screen
        assert "greedy wins with" in live.text
    assert next(read_replays(file)).winners == (0,)
    with Terminal("replay", file, "--analyse", "greedy", NO_COLOR="1") as terminal:
        terminal.type("", "move 0/")
        terminal.type("m", "costliest mistake", "is next: random takes", "> random", "better:")
        terminal.type("s", "the mistakes of greedy.")
        terminal.type("m", "No mistake of greedy is marked.")
        terminal.type("G", "?? Move")
        terminal.type("\x03")
        assert terminal.exit_status() == 130
        assert terminal.output.partition(b"\x1b[?1049h")[2].isascii()  # after the progress bar
        assert b"38;5;" not in terminal.output


def test_watch_gives_the_terminal_back_and_saves_when_it_is_told_to_stop(tmp_path):
    file = tmp_path / "games.jsonl"
    with Terminal("watch", "greedy", "random", "--speed=0.05", "--save", file) as terminal:
        terminal.type("", "live", "playing")
        terminal.type(RIGHT * 3, "move 3", "paused")
        terminal.type("\x1a")  # Ctrl-Z; with no shell to stop for, it comes straight back
        terminal.wait_until(lambda: terminal.output.count(b"\x1b[?1049h") == 2)
        terminal.type(LEFT, "move 2")
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.exit_status() == 143
    assert len(next(read_replays(file)).moves) == 3


def test_a_game_is_played_left_and_resumed(tmp_path):
    file, options = tmp_path / "game.jsonl", ("--speed=1000", "--judge=greedy")
    people = ("--name=Ann", "--vs=human:Bo", "--seed=1")
    with Terminal("play", *people, "--save", file, *options) as terminal:
        terminal.type("", "Ann>", "Type a move")
        terminal.type("3b1\n", "3B1 is not allowed: factory 3 has no blue tile.")
        terminal.type("hint\n", "Hint: 1R3 takes 3 red from factory 1 to line 3.")
        terminal.type("help\n", "take back your last move", "Press Enter")
        terminal.type("3 w 5\n", "Ann takes 4 white from factory 3 to line 5.", "Bo>")
        terminal.type("undo\n", "Took back 3W5.", "Ann>")
        terminal.type("3W4\n1R3\n", "Bo takes 3 red", "Ann>")
        terminal.type("\x03")
        assert terminal.exit_status() == 130
        assert "azul play --resume" in terminal.text
    with Terminal("play", "--resume", file, *options) as terminal:
        terminal.type("", "Bo takes 3 red", "Ann>")
        terminal.type("4K2\n2B2\n5B1\nCY1\nCR5\nCK5\nCW3\n", "Round 1 is scored", "Press Enter")
        terminal.type("\n", "Round 2", "Bo>")
        terminal.type("\x04")
        assert terminal.exit_status() == 0
    (replay,), sample = read_replays(file), next(read_replays(SAMPLE))
    assert replay.rounds == (sample.rounds[0], sample.rounds[1]._replace(moves=(), scores=None))


def test_a_finished_game_opens_its_review(tmp_path):
    options = "--position=- BKK | 10 - .xxxx | 10 - .xxxx", "--vs=greedy", "--judge=greedy"
    with Terminal("play", *options, "--speed=1000", "--save", tmp_path / "g.jsonl") as terminal:
        terminal.type("", "human>")
        terminal.type("ckf\n", "Press Enter to go on")
        terminal.type("\n", "Type review")
        terminal.type("review\n", "mean loss", "review  move 2/2")
        terminal.type("m", "is next: human takes")
        terminal.type("q", "Type review")
        terminal.type("\n")
        assert terminal.exit_status() == 0


def test_the_prompt_has_editing_keys_and_a_history():
    with Terminal("play", "--vs=human:Bo", "--seed=1") as terminal:
        terminal.type("", "human>")
        terminal.type(f"31{LEFT}b\r", "3B1 is not allowed")
        terminal.type(UP, "human> 3b1")
        terminal.type("\x7f\x7fw4\r", "human takes 4 white from factory 3 to line 4.", "Bo>")


def test_ctrl_c_stops_an_agent_that_is_thinking(tmp_path):
    thinking, bot = tmp_path / "thinking", tmp_path / "bot.py"
    bot.write_text(f"import time\ndef act(game): open({str(thinking)!r}, 'w'), time.sleep(600)")
    with Terminal("watch", f"{bot}:act", "random", "--speed=1000") as terminal:
        terminal.wait_until(lambda: thinking.exists() and "live" in terminal.text)
        terminal.type("\x03")
        assert terminal.exit_status() == 130


def test_leaving_before_the_first_move_ends_the_prompts_line():
    with Terminal("play", "--vs=random") as terminal:
        terminal.type("", "human>")
        terminal.type("\x03")
        assert terminal.exit_status() == 130
        assert terminal.screen.cursor.x == 0


def test_play_keeps_the_game_when_its_window_closes(tmp_path):
    file, table = tmp_path / "game.jsonl", ("--vs=greedy", "--players=4", "--seat=3")
    with Terminal("play", *table, "--speed=1000", "--save", file, PYTHONIOENCODING="ascii") as t:
        t.type("", "Round 1", "greedy #1 takes", "greedy #3 takes", "human>")
        t.process.send_signal(signal.SIGHUP)
        assert t.exit_status() == 129
    assert len(next(read_replays(file)).moves) == 3


def test_four_players_keep_their_table_at_80_by_24():
    with Terminal("play", "--vs=human", "--players=4", "--seed=1", "--judge=greedy") as terminal:
        for command, answer in (("moves", "]W[12345F]"), ("hint", "Hint:"), ("position", " | 0")):
            terminal.type(f"{command}\n", answer, "human #1>")
            heading, tops, _, bottoms = terminal.screen.display[:4]
            assert heading.startswith("Round 1")
            assert tops.count("╭") == bottoms.count("╰") == 10
            assert terminal.text.count("floor") >= 4
