// Tables: of given rows, and of a paged list that grows on request and may keep up with the service.

import { get, isActive, withQuery } from "../api.js";
import { NONE, h } from "../dom.js";
import { recall, remember } from "../place.js";
import { button, keepUp } from "./common.js";

/** A column is [heading, item => cell], with a class as a third entry. "number" aligns it right. */
function row(columns, item) {
  const cells = columns.map(([name, cell, kind]) =>
    h("td", { class: kind, "data-label": typeof name === "string" && name }, cell(item)),
  );
  for (const cell of cells) if (cell.textContent === NONE) cell.classList.add("none");
  return h("tr", {}, cells);
}

export function table(columns, items) {
  const head = h(
    "tr",
    {},
    columns.map(([name, , kind]) => h("th", { class: kind, scope: "col" }, name)),
  );
  const body = h(
    "tbody",
    {},
    items.map((item) => row(columns, item)),
  );
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, head), body));
}

const MAX_PAGE_SIZE = 1000;

/**
 * A table of a paged list, which grows on request and is as long again after Back.
 * A `live` one lists records: it keeps all its rows up to date, and on a phone stacks each row's cells.
 */
export async function pagedTable({
  route,
  query,
  columns,
  nothing,
  signal,
  live,
  items = (page) => page.items,
}) {
  const [name, step] = [`rows of ${withQuery(route, query)}`, query?.page_size ?? 25];

  /** Return `list` with further pages, until it has `count` items or there are no more. */
  async function fetchUpTo(count, list = { items: [] }) {
    do {
      const page_size = live ? Math.min(count - list.items.length, MAX_PAGE_SIZE) : step;
      const page = await get(route, { ...query, page_size, page_token: list.next }, signal);
      list = { items: [...list.items, ...items(page)], next: page.next_page_token };
    } while (list.next && list.items.length < count);
    return list;
  }
  let length = recall(name) ?? step;
  let list = await fetchUpTo(length);
  if (!list.items.length && !live) return nothing;

  const shown = table(columns, []);
  const body = shown.querySelector("tbody");
  const showRows = rowKeeper(body, columns);
  const more = button("Show more", async () => {
    const before = list.items.length;
    list = await fetchUpTo(before + step, list);
    remember(name, (length = before + step));
    show();
    if (more.hidden && body.rows[before]) Object.assign(body.rows[before], { tabIndex: -1 }).focus();
  });
  function show() {
    showRows(list.items);
    [shown.hidden, more.hidden] = [!list.items.length, !list.next];
    if (live) nothing.hidden = !shown.hidden;
  }
  show();
  if (!live) return [shown, more];

  shown.classList.add("stacked");
  async function refresh() {
    const asked = length;
    const fresh = await fetchUpTo(asked);
    if (asked === length) list = fresh;
    show();
  }
  keepUp(shown, refresh, () => (list.items.some(isActive) ? 2 : 3), signal);
  return [shown, more, nothing];
}

/** Return a function that shows these items in `body`. It leaves alone the rows that are as they were. */
function rowKeeper(body, columns) {
  let known = new Map();
  return (items) => {
    const focused = body.contains(document.activeElement) && document.activeElement;
    const keys = items.map((item, place) => JSON.stringify([item.id ?? place, item]));
    known = new Map(keys.map((key, place) => [key, known.get(key) ?? row(columns, items[place])]));
    const rows = new Set(known.values());
    for (const old of [...body.rows]) if (!rows.has(old)) old.remove();
    let following = body.firstChild;
    for (const each of rows) {
      if (each === following) following = each.nextSibling;
      else body.insertBefore(each, following);
    }
    if (focused?.href && !focused.isConnected) {
      [...body.querySelectorAll("a")]
        .find((link) => link.href === focused.href)
        ?.focus({ preventScroll: true });
    }
  };
}
