// Draws one frame of the table. Frames come from page.py, so nothing here knows a rule.

const $ = (id) => document.getElementById(id);
const COLOURS = { B: "blue", Y: "yellow", R: "red", K: "black", W: "white" };
const signed = (number) => (number < 0 ? `−${-number}` : `+${number}`);

// `name` is a tag with its classes, such as "span.tile.new". A string child is always text.
function element(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) made[key] = value;
    else made.setAttribute(key, value);
  }
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

// `code` is "R" for a tile, "R*" for a new one, "r" for its empty place, and "." for a slot.
function cell(code, text = "") {
  const letter = code[0].toUpperCase();
  if (letter === ".") return element("span.cell", { "aria-hidden": true }, text);
  if (letter !== code[0]) return element(`span.cell.ghost.${letter}`, { "aria-hidden": true }, letter);
  const kind = `${COLOURS[letter] ? letter : "marker"}.${code[1] ? "new" : ""}`;
  return element(`span.cell.tile.${kind}`, {}, letter);
}

// What a person may do: `offers` are the legal moves, best first if they have values, and `picked`
// is the tiles in hand, such as "3R". `pick` and `put` are told of clicks.
const NO_HAND = { offers: [], picked: "" };

function drawTable(game, frame, hand = NO_HAND) {
  const factories = frame.factories.map((tiles, index) => source(`${index + 1}`, tiles, frame, hand));
  const focused = document.activeElement?.dataset.key;
  $("table").replaceChildren(
    element("header", {}, element("h1", {}, `Round ${frame.round}`),
      element("span", { id: "place" }, !$("steps").hidden && `move ${frame.move}`),
      stock("bag", frame.bag), stock("lid", frame.lid)),
    element("div.sources", {}, factories, source("C", frame.centre, frame, hand)),
    element("div.boards", {}, frame.boards.map((_, seat) => board(game, frame, seat, hand))),
    element("svg", { id: "arrows", "aria-hidden": true }));
  $("table").dataset.players = frame.boards.length;
  if (focused) find(focused)?.focus({ preventScroll: true });
  drawArrows(hand.picked ? [] : frame.arrows);
}

// The tiles "3R", the line "2", the floor "F" or the column "@4", of the player to move.
const find = (key) => $("table").querySelector(`[data-key="${key}"]`);
const countOf = (letter, tiles) => tiles.split(letter).length - 1;
const valueOf = (offer, hand) => offer?.value
  && element(`span.value.${offer === hand.offers[0] ? "best" : ""}`, {}, offer.value);

function stock(name, tiles) {
  const counts = Object.entries(COLOURS).map(([letter, colour]) => {
    const label = `${countOf(letter, tiles)} ${colour}`;
    return element(`span.count.${letter}`, { role: "img", "aria-label": label, title: label },
      `${letter}${countOf(letter, tiles)}`);
  });
  return element(`span.stock.${name}`, {}, `${name} ${tiles.length}`, counts);
}

// A factory shows each tile. The centre shows a stack of each colour, so that it never grows.
function source(name, tiles, frame, hand) {
  const isCentre = name === "C", letters = isCentre ? [...new Set(tiles)] : [...tiles];
  const place = isCentre ? "the centre" : `factory ${name}`;
  const shown = letters.map((letter, index) => {
    const key = name + letter, count = countOf(letter, tiles);
    const parts = [cell(letter), isCentre && COLOURS[letter] && element("span.times", {}, `×${count}`)];
    const offer = hand.offers.find(({ move }) => move.startsWith(key));
    if (!offer) return element("span.take", { "data-key": key }, parts);
    const isFirst = letters.indexOf(letter) === index;
    return element("button.take", {
      "data-key": key, "aria-pressed": hand.picked === key, tabindex: isFirst ? 0 : -1,
      "aria-label": `${count} ${COLOURS[letter]} from ${place} ${offer.value}`.trim(),
      onclick: () => hand.pick(key),
    }, parts, isFirst && valueOf(offer, hand));
  });
  const taken = frame.played?.[0] === name ? "taken" : "";
  return element(`div.source.${isCentre ? "centre" : "factory"}.${taken}`,
    { role: "group", "aria-label": place }, element("span.number", {}, name), shown);
}

function board(game, frame, seat, hand) {
  const { score, gain, chance, won, lines, wall, points, floor, floorCost, bonuses } = frame.boards[seat];
  const isMover = seat === frame.mover;

  // A line, the floor or a column. `cellsFor` gets the legal move that ends there, if there is one.
  function target(classes, key, cellsFor) {
    const offer = isMover && hand.offers.find(({ move }) => move === hand.picked + key);
    if (!offer) return element(`span.${classes}`, isMover ? { "data-key": key } : {}, cellsFor({}));
    const falls = offer.floor && element("span.falls", {}, offer.floor);
    return element(`button.target.${classes}`, {
      "data-key": key, "aria-label": `${offer.words} ${offer.value}`.trim(), title: offer.words,
      onclick: (event) => hand.put(offer.move, event),
    }, cellsFor(offer), element("span.hints", {}, valueOf(offer, hand), falls));
  }

  const lineCells = (codes) => ({ fits = 0 }) => {
    const free = codes.filter((code) => code === ".").length;
    return codes.map((code, slot) =>
      cell(slot < free && slot >= free - fits ? hand.picked[1].toLowerCase() : code));
  };
  const wallCell = (code) =>
    code[0] === "@" ? target("choice", code, () => cell(".", code[1])) : cell(code);
  const rows = lines.map((line, row) => element("div.row", {},
    target("line", `${row + 1}`, lineCells(line.split(" "))),
    element(`span.number.${points[row] ? "gain" : ""}`, {}, points[row] ? signed(points[row]) : `${row + 1}`),
    wall[row].split(" ").map(wallCell)));
  const floorCells = () => floor.split(" ").map((code, slot) => cell(code, signed(-game.floorCosts[slot])));
  // A phone has room for one board: the user's, or the one that is aimed at, or the last to change.
  const isAimedAt = hand.picked || frame.arrows.length || hand.offers[0]?.move[0] === "@";
  const isInFront = seat === (game.seat ?? (isAimedAt ? frame.mover : frame.player ?? frame.mover));

  return element(`section.board.${isMover ? "mover" : ""}.${won ? "won" : ""}.${isInFront ? "front" : ""}`, {},
    element("header", {},
      element("h2", { dir: "auto", title: game.names[seat] }, game.names[seat]),
      chance !== null && element("span.chance", {}, `${Math.round(100 * chance)}% to win`),
      gain !== null && element(`span.${gain < 0 ? "loss" : "gain"}`, {}, signed(gain)),
      element("span.score", {}, `${score}`)),
    rows,
    bonuses ? element("div.row.last.gain", {}, bonuses) : element("div.row.last", {},
      target("floor", "F", floorCells), floorCost && element("span.loss", {}, signed(-floorCost))));
}

function middleOf(part) {
  const box = part.getBoundingClientRect(), table = $("table").getBoundingClientRect();
  return [box.x + box.width / 2 - table.x, box.y + box.height / 2 - table.y];
}

// Each goes from the tiles to their line, where its label stands. A column has only the label.
function drawArrows(arrows) {
  for (const [move, label] of arrows) {
    const isColumn = move[0] === "@", end = find(isColumn ? move : move[2]);
    end.classList.add("aimed", label);
    const hints = end.querySelector(".hints") ?? end.appendChild(element("span.hints"));
    hints.prepend(element(`span.tag.${label}`, {}, label));
    if (isColumn) continue;
    const tiles = $("table").querySelectorAll(`[data-key="${move.slice(0, 2)}"]`);
    tiles.forEach((tile) => tile.classList.add("aimed", label));
    const [x, y] = middleOf(tiles[0]), [toX, toY] = middleOf([...end.querySelectorAll(".cell")].at(-1));
    const transform = `translate(${toX} ${toY}) rotate(${Math.atan2(toY - y, toX - x) * 180 / Math.PI})`;
    $("arrows").append(
      element(`path.shaft.${label}`, { transform, d: `M-18 0H${14 - Math.hypot(toX - x, toY - y)}` }),
      element(`path.head.${label}`, { transform, d: "M0 0l-18 -11v22z" }));
  }
}

// The tiles that have just been placed fly in from where they were taken.
function flyTiles() {
  const from = $("table").querySelector(".taken");
  if (!from || matchMedia("(prefers-reduced-motion)").matches) return;
  const [x, y] = middleOf(from);
  for (const tile of $("table").querySelectorAll(".new")) {
    const [toX, toY] = middleOf(tile);
    tile.animate({ translate: [`${x - toX}px ${y - toY}px`, "0 0"] }, { duration: 350, easing: "ease-out" });
  }
}

