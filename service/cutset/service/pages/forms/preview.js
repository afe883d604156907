// Reading a file or a source on trial, and showing what came of it.
//
// A preview is a graph that no list has. A job on it keeps it, so running needs no second upload.

import { constants, isActive, path, poll, post, remove, upload } from "../api.js";
import { counted, fill, h, heading, number, settingText, userText } from "../dom.js";
import { describeGraph } from "../lists/columns.js";
import { inWords } from "../messages.js";
import * as ui from "../widgets.js";
import { folded } from "./common.js";
import { schemaFields } from "./schema-fields.js";

/** Start the preview of a `file` with any `vertices`, or of a `source`. Its import may still be going on. */
export function startPreview({ file, vertices, ...named }, options, update, signal) {
  if (!file) return post("graphs", { ...named, ...options, preview: true });
  const sending = (share) => update(`Uploading ${file.name}`, share);
  sending(0);
  return upload({ file, vertices }, { ...options, preview: true }, sending, signal);
}

/** Return a graph once its import has ended. */
export async function imported(graph, update, signal) {
  const reading = (record) => update(record ? `Reading ${record.name}` : ui.UNREACHABLE);
  reading(graph);
  return isActive(graph) ? poll(path`graphs/${graph.id}`, reading, signal) : graph;
}

/** Delete a graph if it is a preview. If that fails, it expires. The service refuses if a job uses it. */
export const discard = (graph) => graph?.expires_at && remove(path`graphs/${graph.id}`).catch(() => {});

export const hasExpired = (graph) => Boolean(graph?.expires_at) && new Date(graph.expires_at) < new Date();

/** Return the reading options as `schemaFields` does, folded under a line that says which are set. */
export function readingOptions(title, given = {}, schema = constants.read_options) {
  const fields = schemaFields(schema, given);
  const summary = h("small");
  const element = folded([title, " ", summary], fields.element);
  const show = () => fill(summary, describeOptions(fields.read()));
  element.addEventListener("change", show);
  show();
  return {
    element,
    read: fields.read,
    write(values) {
      fields.write(values);
      show();
    },
    suggestColumns(graph) {
      const names = Object.keys(schema.properties).filter((name) => /^(?!vertex).*_column$/.test(name));
      for (const name of names) fields.suggest(name, graph.first_rows?.columns ?? []);
    },
  };
}

export const describeOptions = (options) =>
  Object.entries(options)
    .map(([name, value]) => `${heading(name)}: ${settingText(value)}`)
    .join(" · ");

/** Show how a graph was read, or why it could not be. */
export function previewOf(graph) {
  const name = graph.expires_at ? h("strong", {}, userText(graph.name)) : ui.graphName(graph.id, graph.name);
  const { report } = graph;
  return [
    graph.error
      ? ui.failure(graph.error)
      : h("p", { class: "notice success" }, name, h("br"), describeGraph(graph)),
    ui.warnings({ warnings: report?.warnings }),
    graph.first_rows?.rows.length > 0 && firstRows(graph),
    report && ui.facts(countsOf(report), "facts short"),
    report?.notes.map((note) => h("small", { class: "note" }, inWords(note))),
  ];
}

function firstRows({ first_rows: { columns, rows, more_columns }, report, options }) {
  if (!columns.length) return h("pre", { class: "first-rows", tabindex: 0 }, rows.join("\n"));
  const roleOf = (name) =>
    ["source", "target", "weight"].find((role) => report?.[`${role}_column`] === name) ??
    (options.group_by?.includes(name) ? "group" : report?.ignored_columns.includes(name) ? "ignored" : null);
  const shown = columns.map((name, place) => [
    [userText(name), roleOf(name) && h("span", { class: "badge" }, roleOf(name))],
    (row) => userText(row[place] ?? ""),
    roleOf(name),
  ]);
  const table = ui.table(shown, rows);
  const further =
    more_columns > 0 && `, without ${counted(more_columns, "further column", "further columns")}`;
  table.firstChild.prepend(h("caption", {}, "The first rows", further));
  table.classList.add("first-rows");
  table.tabIndex = 0;
  return table;
}

function countsOf(report) {
  const any = (count) => (count ? number(count) : null);
  const names = (...given) => given.some(Boolean) && userText(given.filter(Boolean).join(", "));
  return {
    Format: [report.format, report.compression].filter(Boolean).join(", "),
    "Columns used": names(report.source_column, report.target_column, report.weight_column) || null,
    "Columns ignored": names(...report.ignored_columns) || null,
    "Rows read": number(report.rows),
    "Rows merged": any(report.merged_rows),
    "Rows filtered out": any(report.filtered_rows),
    "Bad rows": any(report.bad_rows),
    "Hubs dropped": any(report.hubs),
    Loops: any(report.loops),
    Components: number(report.components),
    "Isolated vertices": any(report.isolated_vertices),
    "Vertex attributes": names(...report.vertex_attributes) || null,
  };
}

/** Return a place for previews, and a function that shows there the graph that `obtain` gives. */
export function previewPlace(options, signal) {
  const place = h("div", { class: "preview", "aria-live": "polite" });
  const load = ui.loader(place, async (obtain) => {
    const [bar, update] = ui.progress();
    fill(place, bar);
    const graph = await imported(await obtain(update), update, signal);
    options.suggestColumns(graph);
    return previewOf(graph);
  });
  return [place, load];
}
