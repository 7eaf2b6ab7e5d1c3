// The list of games from the data sets that the server was given.

import { $, html, reveal, setOptions, setText, shorten } from "./dom.js";
import { request } from "./server.js";
import { change, loadTree, show, showError, state } from "./state.js";

const NO_FILTER = { player: "", result: "any", first: 0 };

let listed = {}; // the filter that the list was last requested for
let pageSize = 0;
let revealed = null;

export function drawGames() {
  const { data } = state.setup;
  if (!data.length) return;
  const dataSet = data.find(({ id }) => id === state.filter?.data) ?? data[0];
  if (dataSet.id !== state.filter?.data) state.filter = { data: dataSet.id, ...NO_FILTER };
  if (dataSet.id !== listed.data) {
    const labels = data.map(({ label }) => label);
    const paths = shorten(labels, { keepStart: false });
    const options = data.map(({ id, players }, index) => [id, describe(paths[index], players)]);
    setOptions($("data"), options, dataSet.id);
    $("data").title = dataSet.label;
    $("known-players").replaceChildren(
      ...dataSet.players.map((value) => html("option", { value })),
    );
  }
  if (JSON.stringify(state.filter) !== JSON.stringify(listed)) list(state.filter).catch(showError);
  for (const entry of $("game-list").children) {
    const isOpen = entry.dataset.source === state.source?.key;
    entry.setAttribute("aria-current", isOpen);
    if (isOpen && entry !== revealed && !$("games").hidden)
      reveal($("game-list"), (revealed = entry));
  }
}

/** A tournament's folders have names such as "0-1", so we add the players. */
function describe(path, players) {
  const isPairing = players.length === 2 && /[/\\]\d+-\d+$/.test(path);
  return isPairing ? `${shorten(players).join(" vs ")} (${path})` : path;
}

async function list(filter) {
  listed = filter;
  const { data, first, result } = filter;
  const player = filter.player.trim();
  $("by-player").value = filter.player;
  $("by-result").value = result;
  for (const option of $("by-result").options)
    option.disabled = !player && needsPlayer(option.value);
  const { games, count, step } = await request("games", { data, player, result, first });
  if (listed !== filter) return;
  if (first && first >= count) return setFilter({}); // the data set has shrunk
  pageSize = step;
  $("game-list").replaceChildren(...games.map((game) => entry(game, filter)));
  $("game-list").scrollTop = 0;
  const [from, to, all] = [first + 1, first + games.length, count].map((n) =>
    n.toLocaleString("en"),
  );
  setText($("game-count"), count ? `${from}–${to} of ${all}` : "No matching games");
  $("earlier").disabled = !first;
  $("later").disabled = first + step >= count;
  drawGames();
}

function entry({ number, size, names, discs, given, moves }, filter) {
  // The number alone would be another game's after the data set has changed.
  const key = [filter.data, ...names, moves.join(""), number].join("/");
  const sides = ["black", "white"].flatMap((side, color) => {
    const kind = discs[color] > discs[1 - color] ? "won" : "";
    return [
      html("span", { class: kind }, html("i", { class: `chip ${side}` }), names[color]),
      html("span", { class: kind }, discs[color]),
    ];
  });
  const open = async () => {
    show(await loadTree(size, [moves], names), { names, given, source: { key, list: { filter } } });
    $("table").scrollIntoView({ block: "nearest" });
  };
  const attributes = { class: "entry", title: names.join(" vs "), "data-source": key };
  return html(
    "button",
    { ...attributes, onclick: () => open().catch(showError) },
    html("small", {}, number),
    ...sides,
  );
}

const needsPlayer = (result) => result === "won" || result === "lost";

function setFilter(changes) {
  const filter = { ...state.filter, first: 0, ...changes };
  if (!filter.player.trim() && needsPlayer(filter.result)) filter.result = "any";
  change({ filter });
}

$("data").onchange = ({ target }) => setFilter({ data: target.value, player: "" });
$("by-player").oninput = ({ target }) => setFilter({ player: target.value });
$("by-result").onchange = ({ target }) => setFilter({ result: target.value });
$("earlier").onclick = () => setFilter({ first: Math.max(0, state.filter.first - pageSize) });
$("later").onclick = () => setFilter({ first: state.filter.first + pageSize });
