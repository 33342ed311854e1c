// Makes the player a board to play on. The server offers the legal moves, and takes the chosen one.
// With `study` in the address it is a board for analysis, and otherwise the game being played.

const POLL = 250;  // milliseconds
const GONE = "The azul command has stopped, or cannot be reached.";
let version = 0, news = "";  // the server's counts, as last seen
let picked = "", pickedIn;  // the tiles in hand, and the position in which they were picked
let typed = "", isSending = false, showsValues = true;
let study = {};  // the line that is loaded: its query, and the offers after each number of moves
let queue = Promise.resolve();

const isStudy = () => address.has("study");
const lineQuery = () => Object.fromEntries(["study", "after", "line"].map((key) => [key, address.get(key) ?? ""]));
const tell = (words) => { if ($("notice").textContent !== words) $("notice").textContent = words; };

async function ask(path, values, method = "GET") {
  const query = new URLSearchParams(values);
  const response = await (method === "GET" ? fetch(`${path}?${query}`) : fetch(path, { method, body: query }))
    .catch(() => Promise.reject(new Error(GONE)));
  const answer = await response.json().catch(() => ({ error: GONE }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Requests go one at a time, so that no answer overtakes another.
function inTurn(step) {
  queue = queue.then(step).catch((error) => tell(error.message));
  return queue;
}

// The request names the version that the user was looking at. The server refuses a stale one.
function act(action, values = {}) {
  if (isSending) return;
  const request = { ...lineQuery(), move: address.get("move"), action, version, ...values };
  isSending = true;
  inTurn(async () => {
    const answer = await ask("game", request, "POST").finally(() => { isSending = false; });
    remember({ study: answer.study ?? "", after: "", line: "" });
    if (isStudy()) return remember({ move: 0 });
    showGame(answer, action === "move");
    if (action !== "move") go(last());
  });
}

function showGame(view, isOwnMove) {
  const wasAtEnd = game && (index === last() || timer), isSame = version === view.version && !study.query;
  const isLonger = game && !study.query && view.frames.length > game.frames.length;
  ({ version, news } = view);
  study = {};
  tell(view.notice);
  load(view);
  if (isLonger) show(isOwnMove ? index + 1 : index);
  else if (!isSame) go(last());
  else show(index);
  if (isLonger && wasAtEnd) play();
}

async function syncGame() {
  const view = await ask("game", { news: study.query ? "" : news });
  if (view.frames && !isStudy()) showGame(view, false);
}

async function syncStudy() {
  const line = lineQuery(), query = JSON.stringify(line);
  const isCurrent = () => isStudy() && query === JSON.stringify(lineQuery());
  ({ version } = await ask("version", {}));
  const progress = study.query === query && !game.reviewed && await ask("progress", line);
  if (progress) tell(progress.notice);
  if (study.query !== query || progress.reviewed) {
    const loaded = await ask("frames", line), isPlaying = timer;
    if (!isCurrent()) return;
    study = { query, offers: {} };
    tell("");
    load(loaded);
    show(placeOf(Number(address.get("move")), address.get("kind")));
    if (isPlaying) play();
  }
  const { move, position } = game.frames[index], known = study.offers[move];
  if (!position || timer || known?.settled) return;
  study.offers[move] = await ask("offers", { ...line, move });
  if (JSON.stringify(known) !== JSON.stringify(study.offers[move])) redraw();
}

async function sync() {
  await (isStudy() ? syncStudy() : syncGame());
  if ($("notice").textContent === GONE) tell("");
}

function offers() {
  const { move, mover } = game.frames[index];
  if (!study.query) return index === last() ? game.offers : [];
  const found = (mover !== null && study.offers[move]?.offers) || [];
  return showsValues ? found : found.map((offer) => ({ ...offer, value: "" }));
}

function pick(tiles) {
  const before = picked;
  [picked, pickedIn] = [tiles, game.frames[index].position];
  redraw();
  (picked ? $("table").querySelector(".target") : find(before))?.focus({ preventScroll: !picked });
}

function put(move, event) {
  if (event?.detail > 1) return;  // the second click of two
  picked = "";
  if (isStudy()) live.follow({ after: game.frames[index].move, moves: [move], then: [] });
  else act("move", { text: move });
}

live.hand = () => {
  if (pickedIn !== game.frames[index].position) picked = "";
  return { offers: offers(), picked, pick, put };
};

// `after` counts moves of the line on show, which may itself have left the game.
live.follow = ({ after, moves, then }) => {
  if (!isStudy()) return put(moves[0]);
  const played = game.frames.filter(({ kind }) => kind === "MOVE").map((frame) => frame.played);
  const place = { move: after + moves.length, kind: "MOVE" }, line = [...moves, ...then];
  if (line.every((move, step) => move === played[after + step])) return go(placeOf(place.move, place.kind));
  const fork = Math.min(after, Number(address.get("after") ?? after));
  pause();
  remember({ ...place, after: fork, line: [...played.slice(fork, after), ...line].join(" ") });
  inTurn(sync);
};

live.shown = () => {
  updateButtons();
  if (study.query && !timer && !study.offers[game.frames[index].move]) inTurn(sync);
};

function leaveLine() {
  remember({ move: address.get("after"), kind: "", after: "", line: "" });
  inTurn(sync);
}

function leaveStudy() {
  remember({ study: "", after: "", line: "" });
  inTurn(sync);
}

function chooseOpponent() {
  $("level").options[0].hidden = !version;
  if (!version && !$("level").value) $("level").value = 3;
  $("own").parentElement.hidden = isStudy();
  $("own").replaceChildren(...game.names.map((_, seat) =>
    new Option(["first", "second", "third", "fourth"][seat], seat, false, seat === game.seat)));
  $("chooser").showModal();
}

function switchValues() {
  showsValues = !showsValues;
  $("values").ariaPressed = showsValues;
  redraw();
}

const inGame = () => !study.query;
const BUTTONS = [  // its id, its label, its key, what it does, and when it is there
  ["hint", "Hint", "h", () => act("hint"), () => inGame() && !game.isOver],
  ["review", "Review", "v", () => act("review"), () => inGame() && game.isOver],
  ["undo", "Undo", "u", () => act("undo"), inGame],
  ["save", "Save", "s", () => act("save"), inGame],
  ["new", "New game", "n", chooseOpponent, inGame],
  ["values", "Values", "v", switchValues, () => !inGame()],
  ["play-on", "Play from here", "p", chooseOpponent, () => !inGame()],
  ["main-line", "Main line", "l", leaveLine, () => !inGame() && address.has("line")],
  ["my-game", "My game", "g", leaveStudy, () => !inGame() && !address.has("line") && version > 0],
];

function updateButtons() {
  for (const [id, , , , isThere] of BUTTONS) $(id).hidden = !isThere();
  $("hint").disabled = !game.offers?.length;
  $("play-on").disabled = game.frames[index].mover === null;
  $("deal").hidden = !game.awaitsDeal;
  if (!game.awaitsDeal) $("factories").value = "";
}

// A move can be typed as in the terminal: "3r" picks the tiles, and "2" puts them down.
function typeMove(event) {
  if (!isShortcut(event)) return;
  if (event.key === "Escape") pick("");
  if (event.key.length !== 1) return;
  const key = event.key.toUpperCase(), begins = (start) => offers().some(({ move }) => move.startsWith(start));
  const whole = offers().find(({ move }) => move === (picked || "@") + key);
  if (whole && !event.repeat) put(whole.move);
  else if (typed && begins(typed + key)) pick(typed + key);
  typed = !whole && begins(key) ? key : "";
}

function addControls(levels) {
  const field = (label, input) => element("label", {}, label, input);
  const names = Array.from({ length: levels }, (_, level) => new Option(`Level ${level + 1}`, level + 1));
  names[0].text += ", a beginner";
  names.at(-1).text += ", the expert";
  const onStart = () => act(isStudy() ? "play-on" : "new", { level: $("level").value, own: $("own").value });
  const onDeal = (event) => { event.preventDefault(); act("deal", { text: $("factories").value }); };
  $("dock").prepend(element("nav", { id: "actions", "aria-label": "Actions" },
    BUTTONS.map(([id, label]) => element("button", { id, hidden: "" }, label))));
  $("words").prepend(element("p", { id: "notice", role: "status" }),
    element("form", { id: "deal", hidden: "", onsubmit: onDeal },
      element("input", { id: "factories", type: "text", "aria-label": "The factories", placeholder: "BBYR KKWW ..." }),
      element("button", {}, "Deal")));
  document.body.append(element("dialog", { id: "chooser" }, element("form", { method: "dialog" },
    field("Play against", element("select", { id: "level" }, new Option("The same opponents", ""), names)),
    field("You move", element("select", { id: "own" })),
    element("nav", {}, element("button", { id: "start", onclick: onStart }, "Start"), element("button", {}, "Cancel")))));
  for (const [id, , key, action] of BUTTONS) control($(id), key, (event) => event.detail > 1 || action());
  $("values").ariaPressed = showsValues;
  addEventListener("keydown", typeMove);
  $("table").onclick = () => inGame() && timer && go(last());  // skips the wait for the agents' moves
}

async function begin(opening, levels) {
  speed = opening.speed;
  if (!address.size) remember({ study: opening.study ?? "", move: opening.move ?? 0, seat: opening.seat ?? "" });
  addControls(levels);
  for (;;) {
    await inTurn(sync);
    await new Promise((wake) => setTimeout(wake, POLL));
  }
}

