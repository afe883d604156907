// The first page: drop a file or pick a graph, choose a method, and run it.

import { constants, get, isActive, path, poll, post, upload } from "./api.js";
import { dropZone, methodChooser, twoCardForm } from "./choosers.js";
import { counted, fill, h } from "./dom.js";
import { schemaFields } from "./schema-fields.js";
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

  async function run() {
    const spec = chosenMethod();
    const graph = await chosenGraph();
    const job = await post("jobs", { graph: graph.id, ...spec });
    if (!signal.aborted) ui.go("jobs", job.id);
  }
  return [
    ui.title("New job", { about: "Find the communities in a graph, or cut it into parts." }),
    twoCardForm(graphCard, methodCard, "Run", run),
  ];
}

export const describeGraph = (graph) =>
  [
    counted(graph.vertices, "vertex", "vertices"),
    counted(graph.edges, "edge", "edges"),
    graph.kind,
    graph.signed ? "signed" : graph.weighted ? "weighted" : "unweighted",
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
      ui.warnings(graph.report),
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

  /** Stop waiting for the graph chosen earlier, and wait for the one that `obtain` returns, if any. */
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
    const reading = (record) => update(record ? `Reading ${record.name}` : ui.UNREACHABLE);
    reading(graph);
    if (isActive(graph)) graph = await poll(path`graphs/${graph.id}`, reading, signal);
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

  const [zone, input] = dropZone("Drop a graph file here, or choose one", { signal }, (files) => {
    const batch = h("a", { href: "#/new-batch" }, "a batch");
    if (files.length <= 1) send(files[0]);
    else fill(status, ui.failure(["Drop one file at a time, or run many as ", batch, "."]));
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
