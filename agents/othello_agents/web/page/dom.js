// Helpers that build elements and format text. Nothing is ever inserted as HTML.

export const COLORS = ["Black", "White"];
const SHORT_PATH = 22; // characters
const KEPT_START = 8;

export const $ = (id) => document.getElementById(id);

export const html = (tag, ...rest) => filled(document.createElement(tag), ...rest);
export const svg = (tag, ...rest) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

function filled(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/** Leaves equal text alone, so that a screen reader does not say it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** The names whose condition holds, for a class attribute. */
export const classes = (conditions) =>
  Object.keys(conditions)
    .filter((name) => conditions[name])
    .join(" ");

const option = ([key, content]) =>
  Array.isArray(content)
    ? html("optgroup", { label: key }, ...content.map(option))
    : html("option", { value: key }, content);

/** Fills a menu with [value, text] or [heading, options]. An unchanged menu stays open. */
export function setOptions(select, options, chosen) {
  const key = JSON.stringify(options);
  if (select.dataset.options !== key) {
    select.dataset.options = key;
    select.replaceChildren(...options.map(option));
  }
  if (select.value !== chosen) select.value = chosen;
}

/** Drops the middle of long names with slashes, but keeps enough of each to tell them apart. */
export function shorten(labels, { keepStart = true } = {}) {
  return labels.map((label) => {
    if (label.length <= SHORT_PATH) return label;
    const start = keepStart ? label.slice(0, KEPT_START) : "";
    const tails = [...label.matchAll(/[/\\]/g)].map(({ index }) => label.slice(index));
    const isUnique = (tail) =>
      labels.every((other) => other === label || !other.startsWith(start) || !other.endsWith(tail));
    const unique = tails.filter(
      (tail) => start.length + tail.length < label.length && isUnique(tail),
    );
    const tail = unique.find(({ length }) => start.length + length < SHORT_PATH) ?? unique.at(-1);
    return tail ? `${start}…${tail}` : label;
  });
}

/** The [value, text] options of a menu of agents. */
export function agentOptions(agents) {
  const names = shorten(agents.map(({ label }) => label));
  return agents.map(({ id }, index) => [id, names[index]]);
}

/** Scrolls a list, and not the page, until an entry shows. */
export function reveal(list, entry) {
  const lowest = entry.offsetTop + entry.offsetHeight + 4 - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), entry.offsetTop - 4);
}

export function signed(number, digits = 0) {
  const size = Math.abs(number).toFixed(digits);
  return Number(size) === 0 ? size : (number < 0 ? "−" : "+") + size;
}

/** A lead in discs, proven or estimated. */
export const lead = ({ value, proven }) => (proven ? "" : "≈\u202f") + signed(value);

/** Formats an agent's value to suit its unit. */
export function opinion(value, unit) {
  if (unit === "win chance" || unit === "visits") return `${Math.round(100 * value)}%`;
  if (Math.abs(value) >= 1e4) return value.toExponential(0);
  return signed(value, Math.abs(value) >= 100 ? 0 : unit === "discs" ? 1 : 2);
}

/** The classes that colour a move by its mark. */
export const severity = (mark) => ({ mistake: mark === "?", blunder: mark === "??" });
