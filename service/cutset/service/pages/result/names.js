// How communities and vertices are called, coloured and linked to, alike on the map and in the tables.

import { constants, get, path } from "../api.js";
import { h, text, userText } from "../dom.js";
import { atCommunity, atVertex } from "./place.js";

const LONG_NAME = 28;
const TOO_SHORT = 8;
const SEPARATOR = /[/:#?&=@_.\-\s]/;

/** The largest communities have the colours of the pictures, and the others quieter ones. */
export const colourOf = (community) =>
  constants.palette[community] ?? `hsl(${Math.round((community * 137.508) % 360)} 30% 58%)`;

export function swatch(community) {
  const dot = h("span", { class: "swatch" });
  dot.style.background = colourOf(community);
  return dot;
}

export const nameOf = ({ vertex, name }) => (name == null || name === "" ? String(vertex) : text(name));

/** A member's number would be taken for its community's, if that went by it. */
export const isNumber = (name) => /^-?\d+$/.test(name);

/** Everything that shows one community or vertex has the same `data-mark`, so that all of it lights up. */
export const communityMark = (community, level) => `${level} ${community}`;
export const vertexMark = ({ vertex, side }) => `${side ?? "vertex"} ${vertex}`;

/** Return what all the texts begin with, up to a separator, and short of the whole of any. */
function sharedStart(texts) {
  let length = 0;
  while (texts.every((one) => length + 1 < one.length && one[length] === texts[0][length])) length++;
  while (length && !SEPARATOR.test(texts[0][length - 1])) length--;
  return length < 8 ? 0 : length;
}

/** Return a function that drops the beginning and the end that all the long ones of these `names` share. */
export function shortener(names) {
  const long = [...new Set(names)].filter((name) => name.length > LONG_NAME);
  if (long.length < 2) return (name) => name;
  let start = sharedStart(long);
  const end = sharedStart(long.map((name) => name.slice(start).split("").reverse().join("")));
  // A bare number says little, so the word before it stays.
  if (start && long.every((name) => name.length - start - end < TOO_SHORT))
    start = sharedStart(long.map((name) => name.slice(0, start)));
  return (name) =>
    name.length > LONG_NAME
      ? `${start ? "…" : ""}${name.slice(start, name.length - end)}${end ? "…" : ""}`
      : name;
}

/** Give each row of a page the function `shorten`, for its names and ids. */
export function withShortNames(rows) {
  const shorten = shortener(rows.flatMap((row) => row.central_names ?? [nameOf(row)]));
  const shortenId = shortener(rows.map((row) => String(row.vertex)));
  return rows.map((row) => ({ ...row, shorten, shortenId }));
}

export function shownName(name, shorten = String) {
  const shown = userText(shorten(name));
  if (shown.textContent !== name) shown.title = name;
  return shown;
}

export const joined = (parts) => parts.map((part, place) => [place > 0 && ", ", part]);
export const centralNames = ({ central_names, shorten }, count = 3) =>
  joined(central_names.slice(0, count).map((name) => shownName(name, shorten)));

/** Return a vertex's name, with its id below if that is another. `link` wraps the name. */
export function vertexCell(row, link = (name) => name) {
  const id = String(row.vertex);
  const details = [nameOf(row) !== id && shownName(id, row.shortenId), row.side].filter(Boolean);
  return [
    link(shownName(nameOf(row), row.shorten)),
    details.length > 0 && h("small", { class: "below" }, joined(details)),
  ];
}

/** Return a button that goes to another place, and brings the map into view. */
function placeButton(result, changes, properties, ...content) {
  function onclick() {
    result.place.go(changes);
    result.reveal();
  }
  return h("button", { type: "button", class: "plain", ...properties, onclick }, content);
}

export function communityLink(result, community, level = result.scope.level) {
  const moves = level !== result.scope.level;
  const properties = {
    "aria-label": `Community ${community}${moves ? ` of level ${level}` : ""}`,
    "data-mark": communityMark(community, level),
  };
  return placeButton(
    result,
    atCommunity(community, moves && level),
    properties,
    swatch(community),
    community,
  );
}

export const vertexLink = (result, row) =>
  vertexCell(row, (name) =>
    placeButton(result, atVertex(row), { class: "plain vertex", "data-mark": vertexMark(row) }, name),
  );

/** Return a cell for a row that has only an id. It gains the vertex's name, if the job's graph has one. */
export function lookedUpName(jobId, row, signal) {
  const cell = h("span", {}, vertexCell(row));
  const query = { id: row.vertex, side: row.side, column: "name" };
  get(path`jobs/${jobId}/result/vertices`, query, signal).then(
    ({ items }) => cell.replaceChildren(h("span", {}, vertexCell(items[0]))),
    () => "The id is there already.",
  );
  return cell;
}
