// The form for a batch: many graphs, each with several methods and perhaps a range of settings.

import { constants, get, post } from "../api.js";
import { h, withCode } from "../dom.js";
import { remember } from "../place.js";
import * as ui from "../widgets.js";
import { batchGraphs } from "./batch-graphs.js";
import { folded, settingsFields, twoCardForm } from "./common.js";
import { schemaFields } from "./schema-fields.js";

const FIELDS = {
  first: ["name", "labels", "seed", "output"],
  elsewhere: ["graphs", "source", "options", "group_by", "method", "methods", "params", "grid"],
};

export async function batchForm({ signal }) {
  const [methods, graphs] = await Promise.all([get("methods", {}, signal), batchGraphs(signal)]);
  const [methodCard, chosenMethods] = methodsChooser(methods.items);

  async function run() {
    const spec = chosenMethods();
    const { targets, leftOut } = await graphs.ready();
    const batch = await post("batches", { ...targets, ...spec });
    graphs.used();
    if (signal.aborted) return;
    ui.go("batches", batch.id);
    remember("leftOut", leftOut);
  }
  return [
    ui.title("New batch", { about: "Run several graphs, methods or settings, and compare them." }),
    twoCardForm(graphs.card, methodCard, "Run", run, signal),
  ];
}

/** Return the card, and a function that gives all of a batch's spec but its graphs. */
function methodsChooser(methods) {
  const settings = settingsFields(constants.batch, FIELDS);
  const entries = methods.map(({ name, params, description }) => {
    const box = h("input", { type: "checkbox", checked: name === constants.default_method });
    const { element, read } = schemaFields(params);
    const parameters = Object.assign(folded("Parameters", element), { hidden: !box.checked });
    box.addEventListener("change", () => (parameters.hidden = !box.checked));
    const [line, about] = [h("label", { class: "row" }, box, name), h("small", {}, withCode(description))];
    return { box, read, name, shown: h("div", { class: "choice" }, line, about, parameters) };
  });

  function spec() {
    const ticked = entries.filter(({ box }) => box.checked);
    if (!ticked.length) throw new Error("Tick at least one method.");
    const { seed, ...rest } = settings.read();
    // A grid's seeds must be JSON numbers. One too long for JavaScript stays text, and is refused.
    const seeds = valueList(seed)?.map((value) => (Number.isSafeInteger(+value) ? +value : value));
    return {
      ...rest,
      ...(seeds ? { grid: { seed: seeds } } : { seed }),
      methods: ticked.map(({ name, read }) => ({ method: name, ...withGrid(read()) })),
    };
  }
  const advice = ui.muted(
    withCode("To try several values of a parameter or the seed, write them as `0.5, 1, 2` or `unset, 1`."),
  );
  const choices = entries.map(({ shown }) => shown);
  return [ui.card("2. Methods", advice, choices, settings.element), spec];
}

// The space is required, so that a decimal comma is refused and not run as two values.
const valueList = (value) => (typeof value === "string" && value.includes(", ") ? value.split(/, +/) : null);

function withGrid(values) {
  const [params, grid] = [{}, {}];
  for (const [name, value] of Object.entries(values)) {
    if (valueList(value)) grid[name] = valueList(value).map((one) => (one === "unset" ? null : one));
    else params[name] = value;
  }
  return { params, grid };
}
