// The filters above a list. They are kept in the address, so that a link, a reload and Back all keep them.

import { constants, withQuery } from "../api.js";
import { h, labelPairs } from "../dom.js";
import { LABELS } from "../forms/schema-fields.js";
import { readAddress, setAddress } from "../place.js";
import * as ui from "../widgets.js";

const TYPING_SECONDS = 0.25;

/** Return an input that calls `onSearch` with its text whenever the typing pauses. */
export function searchInput(value, onSearch) {
  let timer;
  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(() => input.isConnected && onSearch(input.value), 1000 * TYPING_SECONDS);
  }
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  const placeholder = "Part of a name, id or label";
  const input = h("input", { type: "search", value, placeholder, maxlength: 512, oninput, onkeydown });
  return input;
}

/** Return the start of a day in the user's own zone, `later` days after a date. */
function startOf(date, later = 0) {
  const day = new Date(`${date}T00:00`);
  day.setDate(day.getDate() + later);
  return Number.isNaN(+day) ? null : day.toISOString();
}

/**
 * Return the `element` with the filters that have these `names`, and `read` for the list's query.
 * `states` are those that the records can be in.
 */
export function filterBar(names, states, onChange) {
  const { page, parameters: given } = readAddress();
  const labels = given.getAll("label").map((label) => label.split(/=(.*)/s, 2));
  const menu = (name, choices) => ui.select([["", "any"], ...choices], given.get(name), changed);
  const input = (properties) => h("input", { ...properties, autocomplete: "off", onchange: changed });
  const all = {
    q: ["Search", searchInput(given.get("q"), changed)],
    state: ["State", menu("state", states)],
    method: ["Method", menu("method", constants.job.properties.method.enum)],
    label: ["Labels", input({ name: "label", placeholder: "key=value", value: showLabels(labels) })],
    from: ["Created from", input({ type: "date", max: "9999-12-30", value: given.get("from") })],
    to: ["To", input({ type: "date", max: "9999-12-30", value: given.get("to") })],
  };
  const values = () => Object.fromEntries(names.map((name) => [name, all[name][1].value]));

  function read() {
    const { label, from, to, ...rest } = values();
    return {
      ...rest,
      label: label && labelPairs(LABELS.parse(label)),
      created_after: from && startOf(from),
      created_before: to && startOf(to, 1),
    };
  }

  function changed() {
    const chosen = values();
    try {
      chosen.label = read().label;
    } catch {
      // The list says what is wrong with them.
    }
    setAddress(withQuery(page, chosen));
    clear.hidden = !isSet();
    onChange();
  }

  const isSet = () => Object.values(values()).some(Boolean);
  const clear = ui.button("Clear", () => {
    for (const name of names) all[name][1].value = "";
    all.q[1].focus();
    changed();
  });
  clear.hidden = !isSet();
  // On a phone the other filters stay folded until they are wanted.
  const unfold = () => (more.ariaExpanded = element.classList.toggle("open"));
  const more = Object.assign(ui.button("Filters", unfold, "more-filters"), { ariaExpanded: false });
  const [first, ...others] = names.map((name) => ui.field(...all[name]));
  const element = h("div", { class: "filters", role: "search" }, first, more, others, clear);
  if (names.slice(1).some((name) => given.get(name))) unfold();
  return { element, read, isSet };
}

const showLabels = (pairs) => LABELS.show(Object.fromEntries(pairs.map(([key, value = ""]) => [key, value])));
