"""The player of `azul replay --html` and of notebooks, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from azul_env import read_replays
from azul_env.cli.main import main
from tests.replaying import SAMPLE, sample_records, write_records

NAMES = ["</script><img src=x>", "\"'&amp;<b>名前"]
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --virtual-time-budget=20000 --dump-dom"
)
# It runs `steps` as a user of the player would, and leaves what it saw in the page.
DRIVER = """<script>
const seen = {errors: []};
addEventListener("error", (event) => seen.errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => seen.errors.push(event.blockedURI));
addEventListener("load", async () => {
  const frame = document.querySelector("iframe"), page = frame?.contentDocument ?? document;
  const get = (id) => page.getElementById(id), text = (id) => get(id).textContent;
  const click = (id) => { get(id).click(); return text("place"); };
  const press = (key) => {
    page.defaultView.dispatchEvent(new KeyboardEvent("keydown", {key}));
    return text("place");
  };
  const wait = (ms) => new Promise((done) => setTimeout(done, ms));
  %s
  seen.markup = page.querySelectorAll("img, b").length;
  seen.loaded = page.defaultView.performance.getEntriesByType("resource").length;
  document.documentElement.dataset.seen = JSON.stringify(seen);
});
</script>"""


def browse(page, steps, folder):
    chromium = shutil.which("chromium") or pytest.fail("This needs chromium on PATH.")
    (file := folder / "driven.html").write_text(page + DRIVER % steps, encoding="utf-8")
    command = [chromium, *FLAGS.split(), f"--user-data-dir={folder / 'profile'}"]
    command.append("--host-resolver-rules=MAP * ~NOTFOUND")  # Chromium itself looks up no host
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    run = subprocess.run([*command, file.as_uri()], capture_output=True, check=True, timeout=300)
    seen = json.loads(html.unescape(re.search('data-seen="([^"]*)"', run.stdout.decode())[1]))
    assert (seen["errors"], seen["markup"], seen["loaded"]) == ([], 0, 0)
    return seen


def test_the_page_plays_a_reviewed_game(tmp_path):
    file = write_records(tmp_path / "game.jsonl", sample_records()[0] | {"players": NAMES})
    options = ["--analyse=expert:nodes=500", "--move=3", f"--html={tmp_path / 'game.html'}"]
    assert main(["replay", str(file), *options]) == 0
    steps = """
      seen.places = [text("place"), click("first"), click("forward"), press("ArrowLeft"),
                     click("next-round"), press("PageUp"), click("last")];
      seen.end = text("table");
      click("mistake");
      seen.mistake = text("notes");
      get("slider").value = 0;
      get("slider").dispatchEvent(new Event("input"));
      seen.position = text("position");
      click("play");
      await wait(1500);
      click("play");
      await wait(3000);
      seen.paused = text("place");
      seen.curves = page.querySelectorAll("#graph polyline").length;
      seen.legend = text("legend");
      seen.summary = text("summary");
    """
    seen = browse((tmp_path / "game.html").read_text("utf-8"), steps, tmp_path)
    assert seen["places"] == [f"move {number}/48" for number in (3, 0, 1, 0, 9, 0, 48)]
    assert f"{NAMES[0]} wins with 50 points." in seen["end"]
    assert "100% to win" in seen["end"]
    assert re.search("played.*loses.*better", seen["mistake"])
    assert seen["position"] == next(next(read_replays(file)).positions()).to_text()
    assert (seen["paused"], seen["curves"]) == ("move 1/48", 2)
    assert all(name in seen[part] for name in NAMES for part in ("end", "legend", "summary"))


def test_a_notebook_shows_the_player_whole(tmp_path):
    replay = replace(next(read_replays(SAMPLE)), players=tuple(NAMES))
    steps = """
      seen.place = click("forward");
      seen.table = text("table");
      seen.hidden = page.documentElement.scrollHeight - frame.clientHeight;
    """
    seen = browse(f'<meta charset="utf-8">{replay._repr_html_()}', steps, tmp_path)
    assert (seen["place"], seen["hidden"]) == ("move 1/48", 0)
    assert f"{NAMES[0]} takes 4 white" in seen["table"]
