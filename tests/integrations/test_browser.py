"""The page of `--html` and of notebooks, and the board of `--web`, in headless Chromium."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from azul_env import Game, read_replays
from azul_env.cli.main import main
from azul_env.rules.setting import Setting
from tests.replaying import SAMPLE, played, sample_records, write_records

MARKUP = ["</script><img src=x>", "\"'&amp;<b>名前"]
LONG_NAMES = ["Alexandra", "Christopher Montgomery-Featherstonehaugh", "שרה כהן", "W" * 30]
PHONE, LAPTOP = (390, 720), (1366, 657)
JUDGE = "expert:nodes=200"
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # Chromium looks up no host
]
expect.set_options(timeout=120_000)  # a first search may have to be compiled


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.fail("This needs chromium on PATH.")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom Chromium has no sandbox
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=FLAGS, chromium_sandbox=not is_root
        )


@pytest.fixture
def visit(browser):
    """Opens a tab. None may raise an error, take a name for markup, or load from elsewhere."""
    pages, faults = [], []

    def open_tab(address, size=LAPTOP):
        viewport = {"width": size[0], "height": size[1]}
        page = browser.new_page(viewport=viewport, has_touch=size == PHONE, reduced_motion="reduce")
        home = address.rpartition("/")[0]
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(home) or faults.append(asked.url))
        page.set_default_timeout(120_000)
        page.goto(address)
        pages.append(page)
        return page

    yield open_tab
    for page in pages:
        faults += [frame for frame in page.frames if frame.locator("img, b").count()]
        page.close()
    assert faults == []


@contextlib.contextmanager
def serving(folder, *arguments):
    """Gives the address. At the end the command is stopped, as by Ctrl-C."""
    command = [sys.executable, "-m", "azul_env", *map(str, arguments), "--web", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/\S{20,}/", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130


def html_of(folder, source, *options):
    assert main(["replay", str(source), *options, f"--html={folder / 'game.html'}"]) == 0
    return (folder / "game.html").as_uri()


def click_move(page, move):
    for key in [move] if move[0] == "@" else [move[:2], move[2]]:
        page.locator(f"button[data-key='{key}']").first.click()


def expect_move(page, number):
    expect(page.locator("#place")).to_have_text(f"move {number}")


def boxes(page, selector):
    script = "(found) => found.map((each) => each.getBoundingClientRect().toJSON())"
    return [box for box in page.locator(selector).evaluate_all(script) if box["width"]]


def check_layout(page, size):
    """The factories, the mover's board, the words and the buttons are on the screen together."""
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    dock = boxes(page, "#dock")[0]
    assert dock["top"] >= 0
    assert dock["bottom"] <= size[1] + 1
    right, bottom = (size[0], dock["top"]) if size == PHONE else (dock["left"], size[1])
    for box in boxes(page, ".source, .board.front" if size == PHONE else ".source, .board"):
        assert min(box["left"], box["top"], right - box["right"], bottom - box["bottom"]) >= 0
    for name, score in zip(boxes(page, "h2"), boxes(page, ".score"), strict=True):
        assert name["right"] <= score["left"]
    for selector, least in (("nav button", 44), ("#table button", 32 if size == PHONE else 24)):
        assert all(min(box["width"], box["height"]) >= least for box in boxes(page, selector))
    lines = (
        "(found) => found.map((each) => new Set([...each.getClientRects()].map((r) => r.y)).size)"
    )
    assert set(page.locator(".rated").evaluate_all(lines)) <= {1}  # a move stays with its value
    sizes = "(found) => found.map((each) => parseFloat(getComputedStyle(each).fontSize))"
    assert min(page.locator("#table span, #words p").evaluate_all(sizes)) >= 12


def contrast(*colours):
    def luminance(colour):
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        red, green, blue = (x / 12.92 if x < 0.04 else ((x + 0.055) / 1.055) ** 2.4 for x in parts)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)


def test_the_page_plays_a_reviewed_game(visit, tmp_path):
    file = write_records(tmp_path / "game.jsonl", sample_records()[0] | {"players": MARKUP})
    page = visit(html_of(tmp_path, file, f"--analyse={JUDGE}", "--move=3", "--speed=4"))
    expect_move(page, 3)
    for name, move in (("First move", 0), ("One move forward", 1), ("One round forward", 9)):
        page.get_by_role("button", name=name).click()
        expect_move(page, move)
    page.keyboard.press("Space")  # is for the button that has the focus
    expect_move(page, 9 + len(next(read_replays(file)).rounds[1].moves))
    expect(page.locator("#play")).to_have_text("Play")
    page.keyboard.press("End")
    expect(page.locator("#caption")).to_contain_text(f"{MARKUP[0]} wins with 50 points.")
    expect(page.locator(".won")).to_contain_text("100% to win")

    page.select_option("#seat", "1")
    for _ in range(3):
        page.click("#mistake")
        expect(page.locator(".mover h2")).to_have_text(MARKUP[1])
    page.locator(".player .chip").first.click()
    expect(page.locator("#notes")).to_contain_text(re.compile("played.*loses.*better.*takes"))
    assert sorted(page.locator(".tag").all_inner_texts()) == ["better", "played"]
    words = page.inner_text("#words")
    page.reload()
    assert (page.inner_text("#words"), page.input_value("#seat")) == (words, "1")
    dashes = [
        each.get_attribute("stroke-dasharray") for each in page.locator("#graph .curve").all()
    ]
    assert len(set(dashes)) == 2

    page.keyboard.press("Home")
    assert page.text_content("#position") == next(next(read_replays(file)).positions()).to_text()
    page.keyboard.press("Space")
    expect(page.locator("#place")).not_to_have_text(re.compile("move [01]$"))


def test_letters_and_rings_stand_out(visit, tmp_path):
    page = visit(html_of(tmp_path, SAMPLE, "--move=20"))
    styles = "(found, keys) => found.map((each) => keys.map((key) => getComputedStyle(each)[key]))"
    letters = page.locator(".board .cell").evaluate_all(styles, ["color", "backgroundColor"])
    assert min(contrast(*pair) for pair in letters) >= 4.5
    (ring, *_), *_ = page.locator(".new").evaluate_all(styles, ["outlineColor"])
    (board,), _ = page.locator(".board").evaluate_all(styles, ["backgroundColor"])
    assert contrast(ring, board) >= 3


def test_a_positions_page_has_no_graph_and_no_steps(visit, tmp_path):
    page = visit(html_of(tmp_path, Game(seed=1).to_text(), f"--analyse={JUDGE}"))
    assert (page.locator("button:visible, #graph:visible").count(), page.inner_text(".tag")) == (
        0,
        "best",
    )


def test_four_players_with_long_names_fit(visit, tmp_path):
    replay = replace(played(Setting(4, "grey"), 3)[1], players=tuple(LONG_NAMES))
    file = write_records(tmp_path / "game.jsonl", replay.to_dict())
    address = html_of(tmp_path, file, f"--analyse={JUDGE}")
    for size in (PHONE, LAPTOP):
        page = visit(address, size)
        for key in ("m", "ArrowRight", "End", "PageUp", "ArrowLeft"):
            page.keyboard.press(key)
            check_layout(page, size)
        assert f"\u2068{LONG_NAMES[2]}\u2069 +" in page.text_content("#caption")


def test_a_phone_shows_each_mistake_on_the_board(visit, tmp_path):
    page = visit(html_of(tmp_path, SAMPLE, f"--analyse={JUDGE}"), PHONE)
    page.tap("#to-mistake")
    check_layout(page, PHONE)
    expect(page.locator(".rated").first).to_have_text(re.compile(r"^\w{3} \d+% \([-+][\d.]+\)$"))
    expect(page.get_by_text("punished")).to_be_in_viewport()
    page.locator(".player .chip").last.tap()
    expect(page.locator(".tag.better")).to_be_in_viewport()
    check_layout(page, PHONE)


def test_a_notebook_shows_the_player_whole(visit, tmp_path):
    replay = replace(next(read_replays(SAMPLE)), players=tuple(MARKUP))
    (file := tmp_path / "cell.html").write_text(
        f'<meta charset="utf-8">{replay._repr_html_()}', "utf-8"
    )
    frame = visit(file.as_uri(), (900, 600)).frames[1]
    frame.click("#forward")
    expect(frame.locator("#caption")).to_contain_text(f"{MARKUP[0]} takes 4 white")
    frame.wait_for_function("() => document.documentElement.scrollHeight <= innerHeight")


def test_a_whole_game_by_clicks_and_its_review(visit, tmp_path):
    options = "--vs=greedy", "--seed=1", "--speed=1000", f"--judge={JUDGE}"
    with serving(tmp_path, "play", *options) as address:
        page, clicked = visit(address), []
        page.click("#hint")
        expect(page.locator(".tag")).to_have_text("best")
        page.locator("button[data-key='3W']").first.click()
        expect(page.locator(".target .falls")).to_have_text(
            ["3 fall −4", "2 fall −2", "1 falls −1", "4 fall −6"]
        )
        tiles, review = page.locator("button.take").first, page.locator("#review:visible")
        while tiles.or_(review).wait_for() or not review.count():
            tiles.click()
            target, place = page.locator(".target").first, page.inner_text("#place")
            clicked.append(tiles.get_attribute("data-key") + target.get_attribute("data-key"))
            target.click()
            expect(page.locator("#place")).not_to_have_text(place)
        expect(page.locator("#caption")).to_contain_text("greedy wins with")
        review.click()
        expect(page.locator("#mistake")).to_be_in_viewport()
        page.click("#mistake")
        expect(page.locator("#notes")).to_contain_text("better")
        page.click("#my-game")
        page.click("#new")
        page.select_option("#level", "1")
        page.click("#start")
        expect(page.locator("h2")).to_have_text(["human", "level:1"])
    replay = next(read_replays(tmp_path / "azul-games.jsonl"))
    assert [str(step.move) for step in replay.steps() if step.player == 0] == clicked
    assert replay.winners == (1,)


def test_a_whole_grey_game_by_keys_and_taps_in_two_tabs(visit, tmp_path):
    replay = played(Setting(2, "grey"), 7)[1]
    moves = list(map(str, replay.moves))
    options = "--vs=human:Bo", "--wall=grey", "--seed=7", "--speed=1000"
    with serving(tmp_path, "play", *options) as address:
        page, other = visit(address), visit(address, PHONE)
        page.locator("button.take").first.wait_for()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        expect_move(other, 1)
        other.locator("button.take").first.tap()
        other.locator(".target").first.dblclick()
        expect_move(page, 2)
        page.dblclick("#undo", delay=100)
        page.reload()
        expect_move(page, 1)
        page.keyboard.press("u")
        expect_move(other, 0)
        first_column = next(number for number, move in enumerate(moves) if move[0] == "@")
        for number, move in enumerate(moves):
            if number == first_column:
                click_move(other, move)
                other.goto("about:blank")
                continue
            expect_move(page, number)
            page.locator(f"button[data-key='{move[:2]}']").first.wait_for()
            page.keyboard.type(move.lower())
        page.locator("#review:visible").wait_for()
    assert [each.rounds for each in read_replays(tmp_path / "azul-games.jsonl")] == [replay.rounds]


def test_a_study_tries_a_move_follows_a_line_and_plays_on(visit, tmp_path):
    replay = replace(played(Setting(4, "coloured"), 3)[1], players=tuple(LONG_NAMES))
    file = write_records(tmp_path / "game.jsonl", replay.to_dict())
    with serving(tmp_path, "replay", file, f"--analyse={JUDGE}", "--move=1") as address:
        page = visit(address)
        page.locator("#graph:visible").wait_for()
        page.locator(".value.best").wait_for()
        click_move(page, page.locator("button.take").first.get_attribute("data-key") + "F")
        expect(page.locator("#caption")).to_contain_text("to the floor")
        expect(page.locator("#notes")).to_contain_text(re.compile("played.*loses.*better"))
        phone = visit(page.url, PHONE)
        phone.locator("button.take").first.tap()
        phone.locator(".target .value").first.wait_for()
        check_layout(page, LAPTOP)
        check_layout(phone, PHONE)

        better = page.locator("#notes button").nth(1)
        move = better.text_content()
        better.click()
        expect(page.locator("#moves [aria-current]")).to_contain_text(f"2.{move}")
        page.click("#main-line")
        page.locator(f"#move-{len(replay.moves)}").wait_for()
        expect_move(page, 1)
        page.click("#play-on")
        page.click("#start")
        expect(page.locator(".mover h2")).to_have_text("human")
    (saved,) = read_replays(tmp_path / "azul-games.jsonl")
    assert (saved.moves, saved.players[:2]) == (replay.moves[:1], ("level:3", "human"))
