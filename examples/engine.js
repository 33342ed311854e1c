// An Azul engine that puts many tiles on a line and drops few. docs/engines.md has the protocol.
//
//   azul eval "cmd:node examples/engine.js" --vs random --vs greedy --move-time 1000

const readline = require("node:readline");

let seat, position, legal;

function value(move) {
  if (move.startsWith("@")) return 0; // on the grey wall, any column will do
  const [source, colour, line] = move;
  const [table, ...boards] = position.split(" | ").map((part) => part.split(" "));
  const tiles = source === "C" ? table[1] : table[0].split("/")[source - 1];
  const taken = [...tiles].filter((tile) => tile === colour).length;
  const lines = boards[seat][1].replaceAll("-", "").split("/");
  const room = line === "F" ? 0 : line - lines[line - 1].length;
  const placed = Math.min(taken, room);
  const finishes = room > 0 && taken >= room;
  return placed + 2 * finishes - 2 * (taken - placed);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [word, ...rest] = line.split(" ");
  if (word === "azul") {
    console.log("version 1\nname Tidy 1.0\nvalues points\nready");
  } else if (word === "newgame") {
    seat = Number(rest[rest.indexOf("seat") + 1]);
    console.log("ready");
  } else if (word === "position") {
    position = rest.join(" ");
  } else if (word === "legal") {
    legal = rest;
  } else if (word === "go") {
    const values = legal.map(value);
    const best = legal[values.indexOf(Math.max(...values))];
    const listed = legal.map((move, index) => `${move}=${values[index]}`);
    console.log(`move ${rest[0]} ${best} ${listed.join(" ")}`);
  }
});
