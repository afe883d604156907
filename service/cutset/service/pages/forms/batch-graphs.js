// The graphs of a new batch: dropped files and graphs that the service has, or a source.

import { constants } from "../api.js";
import { counted, fill, h, userText } from "../dom.js";
import { draft } from "../place.js";
import * as ui from "../widgets.js";
import { dropZone } from "./common.js";
import { graphPicker } from "./graph-picker.js";
import { discard, hasExpired, previewPlace, readingOptions, startPreview } from "./preview.js";
import { only, schemaFields, without } from "./schema-fields.js";

const NOT_A_GRAPH = new RegExp(`^(?:${constants.not_graphs.join("|")})$`, "i");

/**
 * Return the `card`, and `used` to call when a batch has the graphs.
 * `ready` uploads the ticked files, and gives the `targets` for the batch's spec and the files `leftOut`.
 */
export async function batchGraphs(signal) {
  const [list, status, tally] = [h("div", { class: "ticks" }), h("div"), h("div", { class: "row" })];
  const table = schemaFields(only(constants.batch, ["group_by", "source"]));
  const reading = without(constants.read_options, ["group_by"]);
  const options = readingOptions("Reading options, for files or a source", {}, reading);
  const [preview, loadPreview] = previewPlace(options, signal);
  const left = draft();
  const [entries, chosen] = [[], (left.chosen ??= new Map())];
  let previewed;

  /** Return an entry's graph, which is uploaded once for each setting of the options. */
  async function sent(entry, update) {
    const given = { ...options.read(), group_by: table.read().group_by };
    const settings = JSON.stringify(given);
    if (entry.settings !== settings || hasExpired(entry.graph)) {
      discard(entry.graph);
      entry.settings = settings;
      entry.sending = startPreview({ file: entry.file }, given, update, signal);
    }
    try {
      return (entry.graph = await entry.sending);
    } catch (error) {
      entry.settings = entry.graph = null;
      throw error;
    }
  }

  function showPreview(entry) {
    previewed = entry;
    loadPreview((update) => sent(entry, update));
  }

  function leaveOut(entry, cause) {
    Object.assign(entry.box, { checked: false, disabled: true });
    entry.cause = `${entry.file.name} was left out: ${cause}`;
    entry.note.replaceWith(h("small", { class: "remark" }, `left out: ${cause}`));
  }

  function add({ file, isTicked }) {
    const isGraph = !NOT_A_GRAPH.test(file.name);
    const box = h("input", { type: "checkbox", checked: isTicked ?? isGraph, onchange: count });
    const look = h(
      "button",
      { type: "button", class: "plain", onclick: () => showPreview(entry) },
      "Preview",
    );
    const note = h("small", {}, !isGraph && "by its name, not a graph", look);
    const entry = { file, box, note };
    list.append(h("div", { class: "row" }, h("label", { class: "row" }, box, userText(file.name)), note));
    entries.push(entry);
    if (!file.size) leaveOut(entry, "the file is empty");
  }

  const ticked = () => entries.filter(({ box }) => box.checked);

  function count() {
    const untick = () => {
      chosen.clear();
      picker.update();
      count();
    };
    const files = counted(ticked().length, "dropped file", "dropped files");
    const words = ui.muted(`Ticked: ${files}, and ${counted(chosen.size, "stored graph", "stored graphs")}.`);
    fill(tally, words, chosen.size > 0 && ui.button("Untick the stored graphs", untick, "plain"));
  }

  async function ready() {
    const [files, ids, { source, group_by }] = [ticked(), [], table.read()];
    if (source && (files.length || chosen.size)) throw new Error("Give either a “Source” or ticked graphs.");
    if (source) return { targets: { source, group_by, options: options.read() } };
    if (!files.length && chosen.size && Object.keys(options.read()).length) {
      throw new Error("A stored graph is not read again. Drop its file, or clear the reading options.");
    }
    const [bar, update] = ui.progress();
    fill(status, bar);
    try {
      for (const [place, entry] of files.entries()) {
        try {
          ids.push((await sent(entry, (words, share) => update(words, (place + share) / files.length))).id);
        } catch (error) {
          if (error.code !== "too_large") throw error;
          leaveOut(entry, error.message);
        }
      }
    } finally {
      fill(status);
    }
    if (!ids.length && !chosen.size) {
      input.focus();
      throw new Error("Choose graphs first: drop files, or tick some that are already here.");
    }
    const leftOut = entries.flatMap(({ cause }) => cause ?? []);
    return { targets: { graphs: [...ids, ...chosen.keys()], group_by }, leftOut };
  }

  function used() {
    for (const entry of ticked()) entry.graph = null;
  }

  function addAll(files) {
    files.forEach(add);
    zone.classList.toggle("small", entries.length > 0);
    count();
  }

  const words = "Drop graph files here, or choose some";
  const [zone, input] = dropZone(words, { multiple: true, signal }, (files) =>
    addAll(files.map((file) => ({ file }))),
  );
  const picker = await graphPicker({ multiple: true, chosen, onChange: count, signal });
  for (const { element } of [options, table])
    element.addEventListener("change", () => previewed && showPreview(previewed));
  if (left.files?.length || chosen.size) addAll(left.files ?? []);
  signal.addEventListener("abort", () => {
    for (const { graph } of entries) discard(graph);
    left.files = entries.map(({ file, box }) => ({ file, isTicked: box.checked }));
  });
  const card = ui.card(
    "1. Graphs",
    zone,
    list,
    status,
    preview,
    options.element,
    picker?.element,
    tally,
    table.element,
  );
  return { card, ready, used };
}
