// The graph of a new job: a file, a source or a stored graph, always as the form's options would read it.

import { ServiceError, path, post } from "../api.js";
import { fill, h, userText } from "../dom.js";
import { draft } from "../place.js";
import * as ui from "../widgets.js";
import { dropZone, folded, markFields } from "./common.js";
import { graphPicker } from "./graph-picker.js";
import { discard, hasExpired, imported, previewOf, readingOptions, startPreview } from "./preview.js";

/** A file that took no longer than this is read again at each change of an option. */
const QUICK_SECONDS = 5;

/**
 * Return the `card`, `ready` for the graph once it is, and `used` to call when a job has it.
 * `first` is a stored graph to start with, unless the user has chosen another on this page before.
 */
export async function jobGraph(first, signal) {
  const [status, shown] = [h("div"), h("div", { class: "preview", "aria-live": "polite" })];
  const options = readingOptions("Reading options");
  const vertices = vertexTable();
  options.element.append(vertices.element);
  const chosen = new Map();
  // The origin is { file }, { source }, or { stored, settings } with the settings that it was read under.
  let origin, reading;
  let isQuick = true;

  const settings = () => JSON.stringify([options.read(), vertices.file?.name, vertices.file?.lastModified]);

  function choose(given) {
    origin = given;
    if (!origin.stored) chosen.clear();
    if (!origin.source) source.value = "";
    picker?.update();
    zone.classList.add("small");
    fill(shown);
    read();
  }

  function chooseStored(stored) {
    // Options that were set before any graph was chosen are meant for this one.
    const meant = origin ? {} : options.read();
    chosen.set(stored.id, stored);
    vertices.set(undefined);
    options.write(stored.options);
    const own = settings();
    options.write({ ...stored.options, ...meant });
    choose({ stored, settings: own });
  }

  function stop() {
    reading?.controller.abort();
    discard(reading?.preview);
    reading = null;
  }

  /** Read the origin with the options as they are now, in place of any earlier reading. */
  function read() {
    stop();
    const own = (reading = { settings: settings(), controller: new AbortController() });
    const [[bar, update], started] = [ui.progress(), Date.now()];
    fill(status, bar);
    shown.ariaBusy = true;
    own.graph = obtain(own, update, AbortSignal.any([signal, own.controller.signal]));
    own.graph
      .then((graph) => {
        if (own !== reading) return;
        // A source may be mended meanwhile, and a worker that was lost comes back.
        own.isRetried = Boolean(graph.error) && !(origin.file && graph.error_code.startsWith("invalid"));
        isQuick = Date.now() - started < 1000 * QUICK_SECONDS;
        fill(shown, previewOf(graph), graph.expires_at && !graph.error && keepButton(graph));
        options.suggestColumns(graph);
        markFields(options.element, graph.error ?? "");
        options.element.open ||= Boolean(graph.error);
        fill(status);
        shown.ariaBusy = false;
      })
      .catch((error) => {
        // A refusal or an outage may be over by the next try.
        own.isRetried = error instanceof ServiceError;
        if (own !== reading) return;
        ui.report(error, status);
        markFields(options.element, error.message);
        if (origin.stored) status.append(ui.button("Undo the changes", () => chooseStored(origin.stored)));
      });
  }

  async function obtain(own, update, signal) {
    const isMendable = origin.stored?.error && origin.stored.source;
    if (own.settings === origin.settings && !isMendable) return imported(origin.stored, update, signal);
    const preview = await startPreview(rereadable(), options.read(), update, signal);
    if (signal.aborted) discard(preview);
    else own.preview = preview;
    return imported(preview, update, signal);
  }

  /** Return what to send for the origin to be read, or throw if the service cannot do that. */
  function rereadable() {
    const { file, source, stored } = origin;
    if (file) return { file, vertices: vertices.file };
    if (stored?.parent) throw new Error("This graph is a copy of a community, so no reading option applies.");
    if (stored?.group)
      throw new Error("This graph is one group of a table. Choose the table to read it again.");
    if (stored && !stored.source) {
      const table = stored.report?.vertex_attributes.length ? ", with any table of vertices," : "";
      throw new Error(
        `The service keeps the graph and not its file. Drop '${stored.filename}' again${table} to read it with these options.`,
      );
    }
    if (vertices.file) throw new Error("A table of vertices goes only with a dropped file.");
    return stored ? { source: stored.source, name: stored.name, labels: stored.labels } : { source };
  }

  const isCurrent = () =>
    reading?.settings === settings() && !reading.isRetried && !hasExpired(reading.preview);

  function onOptionChange() {
    if (!origin || signal.aborted || isCurrent()) return;
    if (isQuick) return read();
    shown.ariaBusy = true;
    const advice = h("p", { class: "notice" }, "The options have changed since it was read.");
    fill(status, advice, ui.button("Read it again", read));
  }

  async function ready() {
    readSource();
    if (!origin) {
      input.focus();
      throw new Error("Choose a graph first: drop a file, or pick one that is already here.");
    }
    if (!isCurrent()) read();
    const awaited = reading;
    const graph = await awaited.graph.catch((error) => {
      if (awaited === reading || signal.aborted) throw error;
    });
    if (awaited !== reading || awaited.settings !== settings()) return ready();
    if (graph.error) throw new Error(graph.error);
    return graph;
  }

  function used() {
    if (reading) reading.preview = null;
  }

  const keepButton = (graph) =>
    ui.button("Keep the graph for later", async () => {
      await post(path`graphs/${graph.id}/keep`);
      used();
      ui.go("graphs", graph.id);
    });

  function readSource() {
    const typed = source.value.trim();
    if (typed && typed !== origin?.source) choose({ source: typed });
  }

  const [zone, input] = dropZone("Drop a graph file here, or choose one", { signal }, (files) => {
    const batch = h("a", { href: "#/new-batch" }, "a batch");
    if (files.length === 1) choose({ file: files[0] });
    else if (files.length) fill(status, ui.failure(["Drop one file at a time, or run many as ", batch, "."]));
  });
  const source = h("input", { autocomplete: "off", spellcheck: "false", onchange: readSource });
  const sourceHelp = "The path or URI of a file, a folder or a glob, under a root that the operator allows.";
  const picker = await graphPicker({ chosen, onChange: () => chooseStored(...chosen.values()), signal });
  const sources = folded("Or read a source", ui.field("Source", source, sourceHelp));
  const card = ui.card("1. Graph", zone, status, shown, options.element, picker?.element, sources);

  // The wait lets a click that ended an edit land before the page moves.
  options.element.addEventListener("change", () => setTimeout(onOptionChange, 200));
  // Here Enter ends an edit, to show its effect, and runs nothing.
  card.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.type !== "text") return;
    event.preventDefault();
    event.target.dispatchEvent(new Event("change", { bubbles: true }));
  });
  addEventListener("online", () => reading?.isRetried && read(), { signal });
  signal.throwIfAborted();
  const left = draft();
  signal.addEventListener("abort", () => {
    stop();
    Object.assign(left, { file: origin?.file, stored: origin?.stored, vertices: vertices.file });
  });
  vertices.set(left.vertices);
  if (left.file) choose({ file: left.file });
  else if (left.stored ?? first) chooseStored(left.stored ?? first);
  return { card, ready, used };
}

/** Return the `element` that takes a table of vertices, the `file` that it has, and `set` to replace that. */
function vertexTable() {
  const element = h("div", { class: "row" });
  const input = h("input", { type: "file", onchange: () => change(input.files[0]) });
  const table = { element, file: undefined, set };

  function set(file) {
    [table.file, input.value] = [file, ""];
    const about = file
      ? userText(file.name)
      : "Names or other attributes, for the vertices of a dropped file.";
    const button = file
      ? ui.button("Remove the table of vertices", () => change(undefined))
      : ui.button("Add a table of vertices", () => input.click());
    fill(element, button, h("small", {}, about));
  }
  function change(file) {
    set(file);
    element.firstChild.focus();
    element.dispatchEvent(new Event("change", { bubbles: true }));
  }
  set(undefined);
  return table;
}
