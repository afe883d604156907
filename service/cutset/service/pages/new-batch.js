// The form for a batch: many graphs, each with several methods and perhaps a range of settings.

import { constants, get, post, upload } from "./api.js";
import { SEED_AND_FORCE, dropZone, twoCardForm } from "./choosers.js";
import { counted, fill, h, userText, withCode } from "./dom.js";
import { schemaFields } from "./schema-fields.js";
import * as ui from "./widgets.js";

const NOT_A_GRAPH = new RegExp(`^(?:${constants.not_graphs.join("|")})$`, "i");

export async function newBatch({ signal }) {
  const [methods, graphs] = await Promise.all([
    get("methods", {}, signal),
    get("graphs", { state: "ready", page_size: 1000 }, signal),
  ]);
  const [graphCard, chosenGraphs] = graphsChooser(graphs.items, signal);
  const [methodCard, chosenMethods] = methodsChooser(methods.items);

  async function run() {
    const spec = chosenMethods();
    const batch = await post("batches", { graphs: await chosenGraphs(), ...spec });
    if (!signal.aborted) ui.go("batches", batch.id);
  }
  return [
    ui.title("New batch", { about: "Run several graphs, methods or settings, and compare them." }),
    twoCardForm(graphCard, methodCard, "Run", run),
  ];
}

function checkbox(name, note, checked) {
  const box = h("input", { type: "checkbox", checked });
  return [h("label", { class: "row" }, box, userText(name), note && h("small", {}, note)), box];
}

/** Return the card, and a function that uploads the ticked files and gives the ids of all ticked graphs. */
function graphsChooser(graphs, signal) {
  const [list, status] = [h("div", { class: "ticks" }), h("div")];
  const [options, readOptions] = schemaFields(constants.read_options);
  const entries = graphs.map(({ id, name, edges }) => {
    const [line, box] = checkbox(name, counted(edges, "edge", "edges"));
    list.append(line);
    return { box, id };
  });
  const [zone, input] = dropZone(
    "Drop graph files here, or choose some",
    { multiple: true, signal },
    (files) => {
      for (const file of files.toReversed()) {
        const isGraph = !NOT_A_GRAPH.test(file.name);
        const [line, box] = checkbox(file.name, isGraph ? "to upload" : "by its name, not a graph", isGraph);
        list.prepend(line);
        entries.unshift({ box, file });
      }
    },
  );

  async function chosen() {
    const ticked = entries.filter(({ box }) => box.checked);
    if (!ticked.length) {
      input.focus();
      throw new Error("Choose graphs first: drop files, or tick some that are already here.");
    }
    const [[bar, update], given] = [ui.progress(), readOptions()];
    fill(status, bar);
    try {
      for (const [place, entry] of ticked.entries()) {
        // After a refusal, a second try sends only what has changed.
        if (!entry.file || entry.sentWith === JSON.stringify(given)) continue;
        const sending = (share) => update(`Uploading ${entry.file.name}`, (place + share) / ticked.length);
        entry.id = (await upload(entry.file, given, sending, signal)).id;
        entry.sentWith = JSON.stringify(given);
      }
    } finally {
      fill(status);
    }
    return ticked.map(({ id }) => id);
  }
  const advanced = h("details", {}, h("summary", {}, "Reading options"), options);
  const onchange = (event) => entries.forEach(({ box, id }) => id && (box.checked = event.target.checked));
  const all = h(
    "label",
    { class: "row muted" },
    h("input", { type: "checkbox", onchange }),
    `All ${graphs.length} listed graphs`,
  );
  return [ui.card("1. Graphs", zone, graphs.length > 1 && all, list, status, advanced), chosen];
}

const BATCH = {
  properties: { name: { type: "string", description: "To find it by." }, ...SEED_AND_FORCE.properties },
};

/** Return the card, and a function that gives all of a batch's spec but its graphs. */
function methodsChooser(methods) {
  const [common, readCommon] = schemaFields(BATCH);
  const entries = methods.map((method) => {
    const [line, box] = checkbox(method.name, null, method.name === constants.default_method);
    const [fields, read] = schemaFields(method.params);
    const parameters = h("details", { hidden: !box.checked }, h("summary", {}, "Parameters"), fields);
    box.addEventListener("change", () => (parameters.hidden = !box.checked));
    const about = h("small", {}, withCode(method.description));
    return { box, read, name: method.name, shown: h("div", { class: "choice" }, line, about, parameters) };
  });

  function spec() {
    const ticked = entries.filter(({ box }) => box.checked);
    if (!ticked.length) throw new Error("Tick at least one method.");
    const { seed, ...rest } = readCommon();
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
  return [ui.card("2. Methods", advice, choices, common), spec];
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
