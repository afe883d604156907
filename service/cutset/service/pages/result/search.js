// The search for a vertex, with suggestions as the user types.

import { get } from "../api.js";
import { fill, h, newId, userText } from "../dom.js";
import * as ui from "../widgets.js";
import { swatch, vertexCell, withShortNames } from "./names.js";
import { atVertex } from "./place.js";

const SUGGESTIONS = 10;
const TYPING_MILLISECONDS = 120;

export function searchForm(result) {
  const list = h("ul", { role: "listbox", id: newId(), "aria-label": "Matching vertices" });
  const status = h("div", { role: "status" });
  // Pressing on a suggestion must not take the focus, which would close the list before the click.
  const popup = h(
    "div",
    { class: "popup", hidden: true, onmousedown: (event) => event.preventDefault() },
    list,
    status,
  );
  const input = h("input", {
    type: "search",
    role: "combobox",
    required: true,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    placeholder: "Find a vertex by part of its id or name",
    "aria-label": "Find a vertex",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": "false",
    oninput() {
      stop();
      if (input.value) timer = setTimeout(suggest, TYPING_MILLISECONDS);
      else setOpen(false);
    },
    onblur: close,
    onkeydown,
  });
  let [matches, active, timer, request] = [[], -1];

  function stop() {
    clearTimeout(timer);
    request?.abort();
    activate(-1);
  }

  function close() {
    stop();
    setOpen(false);
  }

  function setOpen(open) {
    popup.hidden = !open;
    input.ariaExpanded = open;
  }

  function activate(place) {
    active = place;
    [...list.children].forEach((option, own) => (option.ariaSelected = own === place));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  function choose(match) {
    close();
    result.place.go(atVertex(match));
  }

  const option = (match) =>
    h(
      "li",
      { role: "option", id: newId(), onclick: () => choose(match) },
      h("span", { class: "grow" }, vertexCell(match)),
      h("span", { class: "muted", title: "Its community" }, swatch(match.community), match.community),
    );

  /** Show the matches of what is typed, and return the best. */
  async function suggest() {
    stop();
    const [asked, own] = [input.value, (request = new AbortController())];
    fill(
      status,
      h("p", { class: "muted late" }, "Searching… The first search of a large result takes a while."),
    );
    setOpen(true);
    try {
      const query = { ...result.scope, q: asked, limit: SUGGESTIONS };
      const { items, more } = await get(
        `${result.route}/search`,
        query,
        AbortSignal.any([own.signal, result.signal]),
      );
      fill(list, (matches = withShortNames(items)).map(option));
      activate(-1);
      const none = ["There is no vertex with ", h("strong", {}, userText(asked)), " in its id or name."];
      fill(status, items.length ? more && ui.muted("Others match too: type more of it.") : h("p", {}, none));
      return items[0];
    } catch (error) {
      if (own.signal.aborted) return;
      fill(list, (matches = []));
      ui.report(error, status);
    }
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || (event.key === "Escape" && !popup.hidden))) return;
    event.preventDefault();
    if (!step) close();
    else if (popup.hidden && input.value) suggest();
    else if (matches.length)
      activate((Math.max(active, step < 0 ? 0 : -1) + step + matches.length) % matches.length);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const match = matches[active] ?? (await suggest());
    if (match) choose(match);
  }
  return h("form", { role: "search", class: "search", onsubmit }, input, popup);
}
