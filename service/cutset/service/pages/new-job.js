// The first page: drop a file or pick a graph, choose a method, and run it.

import { constants, follow, get, isActive, path, post, upload } from "./api.js";
import { counted, fill, h, prose } from "./dom.js";
import { schemaFields } from "./schema.js";
import * as ui from "./widgets.js";

export async function newJob({ query, signal }) {
  const earlier = query.like && (await get(path`jobs/${query.like}`, {}, signal));
  const wanted = earlier?.graph ?? query.graph;
  const [methods, graphs, chosen] = await Promise.all([
    get("methods", {}, signal),
    get("graphs", { state: "ready" }, signal),
    wanted && get(path`graphs/${wanted}`, {}, signal),
  ]);
  const [graphCard, chosenGraph] = graphChooser(graphs.items, chosen, signal);
  const [methodCard, chosenMethod] = methodChooser(methods.items, earlier);
  const problems = h("div");

  async function run() {
    const spec = chosenMethod();
    const graph = await chosenGraph();
    const job = await post("jobs", { graph: graph.id, ...spec });
    if (!signal.aborted) ui.go("jobs", job.id);
  }
  methodCard.append(h("div", { class: "submit" }, problems, h("button", { class: "primary large" }, "Run")));
  return [
    ui.title("New job", { about: "Find the communities in a graph, or cut it into parts." }),
    h("form", { class: "columns even", onsubmit: ui.guarded(run, problems) }, graphCard, methodCard),
  ];
}

export const describeGraph = (graph) =>
  [
    counted(graph.vertices, "vertex", "vertices"),
    counted(graph.edges, "edge", "edges"),
    graph.kind,
    graph.weighted ? "weighted" : "unweighted",
  ].join(" · ");

/** Return the card, and a function that gives the chosen graph once it is ready. */
function graphChooser(graphs, chosen, signal) {
  const status = h("div", { "aria-live": "polite" });
  const [options, readOptions] = schemaFields(constants.read_options);
  let file, sentOptions, pending, importing;

  function show(graph) {
    const name = ui.link("graphs", graph.id, graph.name);
    fill(
      status,
      h("p", { class: "notice success" }, name, h("br"), describeGraph(graph)),
      ui.warnings(graph),
    );
    return graph;
  }

  function choose(graph) {
    [file, again.hidden] = [null, true];
    start(graph && (() => graph));
  }

  function send(dropped) {
    if (!dropped) return;
    [file, sentOptions, again.hidden, existing.value] = [dropped, JSON.stringify(readOptions()), false, ""];
    start((update, signal) => {
      const sending = (share) => update(`Uploading ${dropped.name}`, share);
      sending(0);
      return upload(dropped, readOptions(), sending, signal);
    });
  }

  /** Give up on the graph before, and wait for the one that `obtain` gives, if any. */
  function start(obtain) {
    importing?.abort();
    importing = new AbortController();
    fill(status);
    pending = obtain ? read(obtain, AbortSignal.any([signal, importing.signal])) : null;
    pending?.catch((error) => ui.report(error, status));
  }

  async function read(obtain, signal) {
    const [bar, update] = ui.progress();
    fill(status, bar);
    let graph = await obtain(update, signal);
    const reading = (record) => update(record ? `Reading ${record.name}` : ui.AWAY);
    reading(graph);
    if (isActive(graph)) graph = await follow(path`graphs/${graph.id}`, reading, signal);
    if (graph.state === "ready") return show(graph);
    advanced.open ||= Boolean(file);
    throw new Error(graph.error);
  }

  async function ready() {
    if (file && sentOptions !== JSON.stringify(readOptions())) send(file);
    if (pending) return pending;
    input.focus();
    throw new Error("Choose a graph first: drop a file, or pick one that is already here.");
  }

  function onchange() {
    send(input.files[0]);
    // Otherwise choosing the same file again, once it is mended, would not count as a change.
    input.value = "";
  }
  const input = h("input", { type: "file", class: "unseen", onchange });
  const zone = h(
    "label",
    { class: "drop" },
    input,
    h("strong", {}, "Drop a graph file here, or choose one"),
    h("small", {}, "Edge tables and matrices in CSV, Parquet or Excel; GraphML, GML, METIS, Pajek and more"),
  );
  acceptDrops(zone, signal, (files) => {
    if (files.length === 1) send(files[0]);
    else fill(status, ui.failure("Drop one file at a time. The command cutset submit runs many as a batch."));
  });

  const known = chosen && !graphs.some((graph) => graph.id === chosen.id) ? [chosen, ...graphs] : graphs;
  const names = known.map((graph) => [
    graph.id,
    graph.edges == null ? graph.name : `${graph.name} (${counted(graph.edges, "edge", "edges")})`,
  ]);
  const existing = ui.select([["", "none"], ...names], chosen?.id, (id) =>
    choose(known.find((graph) => graph.id === id)),
  );
  const again = ui.button("Read the file again", () => send(file));
  const advanced = h("details", {}, h("summary", {}, "Reading options"), options, again);
  choose(chosen);
  const picker = known.length > 0 && ui.field("Or use a graph that is already here", existing);
  return [ui.card("1. Graph", zone, status, picker, advanced), ready];
}

/** Take a drop anywhere on the page, since the browser would leave the page to open one that misses. */
function acceptDrops(zone, signal, onFiles) {
  for (const name of ["dragover", "dragleave", "drop"]) {
    const listener = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") onFiles(event.dataTransfer.files);
    };
    addEventListener(name, listener, { signal });
  }
}

const COMMON = {
  properties: {
    seed: { type: "integer", default: 0, description: "The same seed gives the same communities." },
    force: { type: "boolean", default: false, description: "Run it even if it is estimated not to fit." },
  },
};
const INITIAL = { type: "string", description: "The id of an earlier job to start from." };

/** Return the card, and a function that gives the method's part of a job's spec. */
function methodChooser(methods, earlier) {
  const [about, parameters] = [ui.muted(), h("div")];
  const [common, readCommon] = schemaFields(COMMON, { seed: earlier?.seed });
  let readParams;

  function choose(name) {
    const method = methods.find((other) => other.name === name);
    const properties = { ...method.params.properties, ...(method.takes_initial && { initial: INITIAL }) };
    const given = earlier?.method === name ? { ...earlier.params, initial: earlier.initial_job } : {};
    const [fields, read] = schemaFields({ properties }, given);
    fields.append(...shared);
    readParams = read;
    fill(about, prose(method.description));
    fill(parameters, fields);
  }
  const shared = [...common.children];
  const names = methods.map((method) => method.name);
  const menu = ui.select(names, earlier?.method ?? constants.default_method, choose);
  choose(menu.value);
  const spec = () => ({ method: menu.value, params: readParams(), ...readCommon() });
  return [ui.card("2. Method", ui.field("Method", menu), about, parameters), spec];
}
