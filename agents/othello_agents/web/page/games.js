// The games of the data sets that the server was given.

import { $, html, offer, write } from "./dom.js";
import { ask } from "./server.js";
import { complain, grow, show, state } from "./state.js";

let page = { first: 0, step: 0 };
let asked = 0;

export function offerData() {
  const { data } = state.setup;
  if (!data.length) return;
  const chosen = data.find(({ id }) => id === $("data").value) ?? data[0];
  offer(
    $("data"),
    data.map(({ id, label }) => [id, label]),
    chosen.id,
  );
  $("known-players").replaceChildren(...chosen.players.map((value) => html("option", { value })));
  list(0);
}

export function drawGames() {
  for (const entry of $("game-list").children) {
    entry.setAttribute("aria-current", entry.dataset.source === state.source);
  }
}

async function list(first) {
  const [data, player, mine] = [$("data").value, $("by-player").value.trim(), ++asked];
  for (const option of $("by-result").options) {
    option.disabled = !player && ["won", "lost"].includes(option.value);
    if (option.disabled && option.selected) $("by-result").value = "any";
  }
  const found = await ask("games", { data, player, result: $("by-result").value, first }).catch(
    complain,
  );
  if (!found || mine !== asked) return;
  const { games, count, step } = found;
  page = { first, step };
  $("game-list").replaceChildren(...games.map((game) => entry(game, `${data}/${game.number}`)));
  $("game-list").scrollTop = 0;
  const [from, to, all] = [first + 1, first + games.length, count].map((n) =>
    n.toLocaleString("en"),
  );
  write($("game-count"), count ? `${from}–${to} of ${all}` : "No game matches");
  $("earlier").disabled = !first;
  $("later").disabled = first + step >= count;
  drawGames();
}

function entry({ number, size, names, discs, given, moves }, source) {
  const sides = ["black", "white"].flatMap((side, color) => {
    const kind = discs[color] > discs[1 - color] ? "won" : "";
    return [
      html("span", { class: kind }, html("i", { class: `chip ${side}` }), names[color]),
      html("span", { class: kind }, discs[color]),
    ];
  });
  const open = async () => {
    show(await grow(size, [moves]), { names, given, source });
    $("table").scrollIntoView({ block: "nearest" });
  };
  const about = { class: "entry", title: names.join(" against "), "data-source": source };
  return html(
    "button",
    { ...about, onclick: () => open().catch(complain) },
    html("small", {}, number),
    ...sides,
  );
}

$("data").onchange = () => {
  $("by-player").value = "";
  offerData();
};
$("by-player").oninput = $("by-result").onchange = () => list(0);
$("earlier").onclick = () => list(page.first - page.step);
$("later").onclick = () => list(page.first + page.step);
