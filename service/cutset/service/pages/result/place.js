// The user's place in a result. It lives in the page's address, so a link, a reload and Back all keep it.

import { path, withQuery } from "../api.js";
import { followAddress, readAddress, setAddress } from "../place.js";

const WHOLE_NUMBERS = ["level", "k", "community", "parent"];

function parse(query) {
  const values = Object.fromEntries(
    Object.entries(query).filter(([, value]) => value != null && value !== ""),
  );
  for (const name of WHOLE_NUMBERS) {
    if (/^\d+$/.test(values[name])) values[name] = Number(values[name]);
    else delete values[name];
  }
  return values;
}

export class Place {
  #page;
  #levels;
  #watchers = [];

  constructor(jobId, levels, query, signal) {
    this.#page = path`#/jobs/${jobId}`;
    this.#levels = levels;
    this.#set(query);
    followAddress(() => this.#follow(), signal);
  }

  /** Move on, as a step that Back undoes. A null removes a value. */
  go(changes) {
    const next = { ...this.now, view: null, ...changes };
    if (this.#address(next) !== this.#address(this.now)) history.pushState(null, "", this.#address(next));
    this.#set(next);
  }

  /** Change a detail, such as a filter, without adding a step. */
  note(changes) {
    // The user may have left just before a late change.
    if (readAddress().page !== this.#page) return;
    const next = { ...this.now, ...changes };
    setAddress(this.#address(next));
    this.#set(next);
  }

  /** Call `show` with the place, now and whenever one of the values of these `names` changes. */
  watch(names, show) {
    this.#watchers.push([names, show]);
    show(this.now);
  }

  #address({ level, ...rest }) {
    return withQuery(this.#page, { level: level > 1 ? level : null, ...rest });
  }

  #set(query) {
    const [before, now] = [this.now, parse(query)];
    if (!(now.level >= 1 && now.level <= this.#levels)) now.level = 1;
    this.now = now;
    for (const [names, show] of this.#watchers)
      if (names.some((name) => now[name] !== before[name])) show(now);
  }

  #follow() {
    const { page, query } = readAddress();
    if (page === this.#page) this.#set(query);
    return page === this.#page;
  }
}

/** The changes that choose a community, or with null none. */
export const atCommunity = (community, level) => ({
  ...(level && { level, parent: null }),
  community,
  vertex: null,
  side: null,
  show: null,
});

export const atVertex = ({ vertex, side, community }) => ({
  community,
  vertex: String(vertex),
  side,
  show: null,
});
