// Steps through a game's frames, with their words, the graph and the list of moves.

const MOVE = /([1-9C][BYRKW][1-5F]|@[1-5])/;
const VALUE = /^( [-+\d]\S*(?: \(\S+\))?)?(.*)/s;  // " 61% (+2.3)" after a move, and the rest
const SEAT_STYLES = [  // colours that the colour-blind can tell apart, each with its own dashes
  ["#56b4e9", "none"], ["#f0e442", "8 4"], ["#ffffff", "2 4"], ["#e07a2f", "12 3 2 3"],
];
const inNotebook = location.href === "about:srcdoc";
const address = new URLSearchParams(location.hash.slice(1));  // the place, for a reload to keep
const live = {};  // `azul play --web` and `azul replay --web` add `hand`, `follow` and `shown`
let game, index = 0, speed = 1, timer, shownAt = 0;

const last = () => game.frames.length - 1;
const placesOf = (kind) => [...game.frames.keys()].filter((place) => game.frames[place].kind === kind);
const mistakes = () => placesOf("MISTAKE").filter((place) =>
  ["", `${game.frames[place].mover}`].includes($("seat").value));

// The frame of that kind after so many moves, or else the first after them.
function placeOf(move, kind) {
  const exact = placesOf(kind).find((place) => game.frames[place].move === move);
  return exact ?? Math.max(0, game.frames.findIndex((frame) => frame.move === move));
}

function remember(values) {
  for (const [key, value] of Object.entries(values)) {
    if (value === "") address.delete(key);
    else address.set(key, value);
  }
  if (!inNotebook) location.replace(`#${address}`);
}

// A name in a script that runs from the right must not turn the numbers beside it round.
const isolated = (sentence) => game.names.filter((name) => /[^ -~]/.test(name))
  .reduce((text, name) => text.replaceAll(name, () => `\u2068${name}\u2069`), sentence);

function moveChip(move, onclick, attributes = {}) {
  const colour = COLOURS[move[1]], [from, , to] = move;
  const words = colour ? `${colour} from ${from === "C" ? "the centre" : `factory ${from}`}`
    + ` to ${to === "F" ? "the floor" : `line ${to}`}` : `column ${move[1]}`;
  const named = { title: words, "aria-label": words, ...attributes };
  return element(onclick ? "button.chip" : "span.chip", onclick ? { onclick, ...named } : { role: "img", ...named },
    colour ? [from, cell(move[1]), to] : move);
}

// A note's text, with a chip for each move. Only a live board can follow moves that were not played.
function linkedText(text, links) {
  const [opening, ...pieces] = links.length ? text.split(MOVE) : [text];
  return [isolated(opening), links.map((link, at) => {
    const [, value, rest] = pieces[2 * at + 1].match(VALUE);
    const goToIt = () => go(placeOf(link.after + 1, "MOVE")), follow = live.follow && (() => live.follow(link));
    const chip = moveChip(pieces[2 * at], link.moves.length ? follow : goToIt);
    return [element("span.rated", {}, chip, value), isolated(rest)];
  })];
}

function noteRow(note) {
  if (!note.label) return element("p.aside", {}, isolated(note.text));
  return [element("bdi.label", {}, note.label), element("p", {},
    element(`span.${note.links.length > 3 ? "moves" : ""}`, {}, linkedText(note.text, note.links)), " ",
    element(`span.remark.${note.tone}`, {}, isolated(note.remark)))];
}

// A player's line in the graph, losses and worst moves, which read "worst: 2. 1R3?? -25%, ...".
function playerRow({ label, text, remark, links }, seat) {
  const worst = links.map((link, rank) => {
    const [number, move, loss] = remark.replace("worst: ", "").split(", ")[rank].split(MOVE);
    const chip = moveChip(move, () => goToVerdict(link.after));
    chip.prepend(element("small", {}, number.trim()));
    chip.append(loss);
    chip.ariaLabel = `Move ${number}${chip.ariaLabel} ${loss}`;
    return chip;
  });
  return element("div.player", {}, element("svg.key", {}, !$("graph").hidden && curve(seat, "M0 6H30")),
    element("bdi.label", {}, label), element("span", {}, text), element("p", {}, worst));
}

function load(loaded) {
  game = loaded;
  document.title = `Azul: ${game.names.join(", ")}`;
  $("steps").hidden = $("timeline").hidden = last() === 0 && !live.hand;
  $("slider").max = last();
  $("mistakes").hidden = $("to-mistake").hidden = !placesOf("MISTAKE").length;
  $("seat").replaceChildren(new Option("Everyone's mistakes", ""),
    ...game.names.map((name, seat) => new Option(name, seat, false, address.get("seat") === `${seat}`)));
  drawGraph();
  listMoves();
  $("summary").replaceChildren(...game.summary.map((note, seat) => (note.label ? playerRow : noteRow)(note, seat)));
  if (game.summary.length) $("lists").scrollTop = 0;  // it was following the moves
}

function show(place) {
  const before = index;
  index = Math.max(0, Math.min(last(), place));
  if (index !== before) shownAt = Date.now();
  const frame = game.frames[index];
  remember({ move: frame.move, kind: frame.kind });
  $("caption").replaceChildren(isolated(frame.told), " ", element("strong", {}, isolated(frame.status)));
  $("notes").replaceChildren(...frame.notes.flatMap(noteRow));
  $("position").textContent = frame.position || "There is none between rounds.";
  $("slider").value = index;
  $("timeline").style.setProperty("--place", graphX(index));
  $("moves").querySelector("[aria-current]")?.removeAttribute("aria-current");
  const chip = $(`move-${frame.move}`);
  chip?.setAttribute("aria-current", "step");
  if (chip && !game.summary.length) $("lists").scrollTop = chip.offsetTop - $("lists").clientHeight / 2;
  redraw();
  if (index === before + 1) flyTiles();
  live.shown?.();
}

function redraw() {
  if (game) drawTable(game, game.frames[index], live.hand?.());
}

function listMoves() {
  $("moves").replaceChildren(...game.frames.flatMap((frame, place) => {
    if (frame.kind === "TURN" && place < last()) return element("h3", {}, `Round ${frame.round}`);
    if (frame.kind !== "MOVE") return [];
    const chip = moveChip(frame.played, () => go(place), { id: `move-${frame.move}`, title: frame.told });
    chip.prepend(element("small", {}, `${frame.move}.`));
    chip.append(element("span.bad", {}, frame.mark));
    chip.ariaLabel = `Move ${frame.move}: ${frame.told} ${frame.mark}`;
    chip.style.gridColumnStart = frame.player + 1;
    return chip;
  }));
  $("moves").style.setProperty("--players", game.names.length);
  if (last()) $("moves").prepend(...game.names.map((name) => element("bdi.label", {}, name)));
}

// The graph is 100 wide and 100 high, and is stretched to fit. Its labels are not.
const graphX = (place) => 100 * place / Math.max(1, last());
const graphY = (place, seat) => 100 * (1 - game.frames[place].boards[seat].chance);
const curve = (seat, d) =>
  element("path.curve", { d, stroke: SEAT_STYLES[seat][0], "stroke-dasharray": SEAT_STYLES[seat][1] });

function drawGraph() {
  const known = [...game.frames.keys()].filter((place) => game.frames[place].boards[0].chance !== null);
  const at = (x, y) => ({ style: `left: ${x}%; top: ${y}%` }), rounds = placesOf("TURN");
  $("graph").hidden = known.length < 2;
  $("graph").replaceChildren(
    element("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      element("path.grid", { d: `M0 50H100${rounds.map((place) => `M${graphX(place)} 0V100`).join("")}` }),
      known.length && game.names.map((_, seat) =>
        curve(seat, `M${known.map((place) => [graphX(place), graphY(place, seat)]).join(" ")}`))),
    element("small.top", {}, "Chance of winning, 0 to 100%"),
    ...rounds.slice(0, 10).map((place) => element("small", at(graphX(place), 100), `R${game.frames[place].round}`)),
    ...mistakes().map((place) => element("span.dot", at(graphX(place), graphY(place, game.frames[place].mover)))));
}

function pause() {
  timer = clearTimeout(timer);
  $("play").textContent = "Play";
}

function play() {
  pause();
  if (index === last()) return;
  $("play").textContent = "Pause";
  const due = shownAt + 1000 * game.frames[index].beats / speed;
  timer = setTimeout(() => { show(index + 1); play(); }, Math.max(0, due - Date.now()));
}

function playOrPause() {
  if (timer) return pause();
  show(index === last() ? 0 : index + 1);
  play();
}

function go(place) {
  pause();
  show(place);
}

// A mistake is judged in a frame before it, and any other move in its own.
function goToVerdict(after) {
  const before = placeOf(after, "MISTAKE");
  go(game.frames[before].kind === "MISTAKE" ? before : placeOf(after + 1, "MOVE"));
}

// A key does what a button does, unless it is meant for the field or the button that has the focus.
function isShortcut({ key, target, ctrlKey, altKey, metaKey }) {
  const owners = key === " " ? "button, summary, select, [type=text], dialog" : "select, [type=text], dialog";
  return game && !(ctrlKey || altKey || metaKey || target.closest?.(owners));
}

function control(button, key, action) {
  button.onclick = action;
  button.title = `${button.ariaLabel ?? button.textContent} (${key.replace("Arrow", "").trim() || "Space"})`;
  addEventListener("keydown", (event) => {
    if (event.key !== key || !isShortcut(event) || button.closest("[hidden]")) return;
    event.preventDefault();
    button.click();
  });
}

control($("first"), "Home", () => go(0));
control($("last-round"), "PageUp", () => go(placesOf("TURN").findLast((place) => place < index) ?? 0));
control($("back"), "ArrowLeft", () => go(index - 1));
control($("play"), " ", playOrPause);
control($("forward"), "ArrowRight", () => go(index + 1));
control($("next-round"), "PageDown", () => go(placesOf("TURN").find((place) => place > index) ?? last()));
control($("last"), "End", () => go(last()));
control($("mistake"), "m", () => go(mistakes().find((place) => place > index) ?? mistakes()[0] ?? index));
$("to-mistake").onclick = $("mistake").onclick;
$("lists").onclick = ({ target }) => { if (target.closest("button")) scrollTo(0, 0); };  // a phone's table is above
$("slider").oninput = () => go(Number($("slider").value));
$("seat").onchange = () => { remember({ seat: $("seat").value }); drawGraph(); };
$("graph").onclick = ({ clientX }) => {
  const box = $("graph").getBoundingClientRect(), x = 100 * (clientX - box.x) / box.width;
  const [nearest] = mistakes().sort((one, other) => Math.abs(graphX(one) - x) - Math.abs(graphX(other) - x));
  go(Math.abs(graphX(nearest) - x) < 2 ? nearest : Math.round(x / 100 * last()));
};
addEventListener("resize", redraw);  // the arrows have moved
document.body.classList.toggle("page", !inNotebook);
if (window.frameElement && inNotebook) {
  const fit = () => { frameElement.style.height = `${document.body.offsetHeight + 1}px`; };
  new ResizeObserver(fit).observe(document.body);
}

// How a page that holds its game begins.
function start(held, options) {
  speed = options.speed;
  if (!address.has("move")) remember({ seat: options.seat ?? "" });
  load(held);
  show(address.has("move") ? placeOf(Number(address.get("move")), address.get("kind")) : options.first);
}

