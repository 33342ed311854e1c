"""The web server. It listens on loopback, and answers only the page at the address it prints."""

import json
import logging
import os
import secrets
import socket
import threading
import webbrowser
from importlib import resources
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from azul_env.agents.levels import LEVELS
from azul_env.cli.viewer.terminal import say
from azul_env.cli.web.site import Site
from azul_env.cli.web.study import Study
from azul_env.render.page import Json, page_running
from azul_env.support.errors import AzulError, one_of
from azul_env.support.printing import printable
from azul_env.support.signals import ending_with

_LOOPBACK = "127.0.0.1"
_LARGEST_REQUEST = 8192  # bytes, of the body and of the query
_ACTIONS = ("move", "deal", "undo", "hint", "save", "review", "new", "play-on")
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def serve(site: Site, opening: Json, port: int | None, *, open_browser: bool) -> None:
    """Until the command is stopped. `opening` tells the page where to begin, and its speed."""
    token = secrets.token_urlsafe(16)
    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)  # it would print every request
    try:
        listener = socket.create_server((_LOOPBACK, port or 0))
    except OSError as error:
        raise AzulError(f"Cannot use port {port}: {os.strerror(error.errno or 0)}.") from None
    with listener:
        app = make_app(site, opening, token)
        server = make_server(_LOOPBACK, 0, app, threaded=True, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()

    def close() -> None:
        server.shutdown()
        site.close()

    with ending_with(close):
        address = f"http://{_LOOPBACK}:{server.port}/{token}/"
        say(f"The board is at {address}", "Press Ctrl-C here to stop. A game is saved then.")
        if open_browser:  # in a thread, since some browsers do not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        site.worker.run()


def make_app(site: Site, opening: Json, token: str) -> Flask:
    app, playing = Flask(__name__, static_folder=None), site.playing
    # A forwarded port may have another number, so only the host's name is checked.
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=_LARGEST_REQUEST)
    script = resources.files(__package__).joinpath("static", "live.js").read_text("utf-8")
    page = page_running(f"{script}begin({json.dumps(opening)}, {len(LEVELS)});")

    @app.before_request
    def guard() -> None:
        if request.origin not in (None, f"http://{request.host}"):
            abort(403)
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Use the whole address that azul printed.")
        if len(request.query_string) > _LARGEST_REQUEST:
            abort(414)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(OSError)
    @app.errorhandler(AzulError)
    def refuse(error: Exception) -> tuple[Json, int]:
        return {"error": printable(error)}, 400

    def study() -> Study:
        return site.study(_number("study"), _number("after"), request.values.get("line", ""))

    app.add_url_rule(f"/{token}/", "page", lambda: page)
    app.add_url_rule(f"/{token}/frames", "frames", lambda: study().frames())
    app.add_url_rule(f"/{token}/progress", "progress", lambda: study().progress())
    app.add_url_rule(f"/{token}/offers", "offers", lambda: study().offers(_number("move")))
    app.add_url_rule(f"/{token}/version", "version", lambda: {"version": playing.version})

    @app.get(f"/{token}/game")
    def game() -> Json:
        """Nothing, unless there is news."""
        with playing.lock:
            is_current = not site.session or _number("news") == playing.news
            return {} if is_current else playing.view()

    @app.post(f"/{token}/game")
    def act() -> Any:
        action = one_of("The action", request.form.get("action"), _ACTIONS)
        text = request.form.get("text", "")
        with playing.lock:
            if _number("version") != playing.version:
                return {"error": "The game had moved on, so that was not done."}, 409
            if action == "play-on":
                site.play_on(study().replay, _number("move"), _number("level"))
            elif not site.session:
                raise AzulError("No game is being played.")
            elif action == "new":
                site.new_game(_number("level"), _number("own") or 0)
            elif action == "review" and site.session.live.game.is_over:
                return {"study": site.add_study(site.session.live.replay())}
            elif action == "review":
                raise AzulError("The review comes when the game is over.")
            elif action == "move":
                playing.move(text)
            elif action == "deal":
                playing.deal(text)
            else:
                {"undo": playing.undo, "hint": playing.hint, "save": playing.save}[action]()
            return playing.view()

    return app


def _number(name: str) -> int | None:
    """None if it is missing. What is not a number is refused as one that is out of range."""
    return request.values.get(name, -1, type=int) if request.values.get(name) else None
