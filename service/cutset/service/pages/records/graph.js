// The page of one graph.

import { get, isActive, path } from "../api.js";
import { dateTime, h } from "../dom.js";
import { describeOptions } from "../forms/preview.js";
import { JOB_COLUMNS, describeGraph, labelLinks } from "../lists/columns.js";
import { filteredList } from "../lists/list.js";
import { inWords } from "../messages.js";
import * as ui from "../widgets.js";
import { parentLink, progressCard } from "./common.js";

export async function graphPage({ id, signal }) {
  const graph = await get(path`graphs/${id}`, {}, signal);
  const ready = ["ready", "grouped"].includes(graph.state);
  const form = path`#/?graph=${graph.id}`;
  const run = h("a", { class: "button primary", href: form }, "Run a method");
  const scheduled = path`#/new-schedule?graph=${await referenceTo(graph, signal)}`;
  const repeat = h("a", { class: "button", href: scheduled }, "Schedule");
  const again = graph.error && h("a", { class: "button", href: form }, "Change the reading options");
  const question = "Delete this graph, with all its jobs and their results?";
  const actions = [
    ui.writes(ready ? [run, repeat] : again),
    ui.deleteButton("graphs", graph.id, question, { cascade: true }),
  ];
  const listed = await (graph.state === "grouped" ? groupsCard : jobsCard)(graph, signal);
  const { warnings, column_choice, notes = [], ...report } = graph.report ?? {};
  const about = [
    ready && `${describeGraph(graph)} · `,
    dateTime(graph.created_at),
    labelLinks("graphs", graph.labels),
  ];
  return [
    ui.title(graph.name, { state: [ui.tag(graph.id), ui.badge(graph.state)], about, actions }),
    graph.parent && parentNotice(graph.parent),
    graph.table &&
      h("p", { class: "notice" }, "It is one group of ", ui.link("graphs", graph.table, "a table"), "."),
    isActive(graph) && progressCard(path`graphs/${graph.id}`, graph, () => "Reading the file", signal),
    graph.error && ui.failure(graph.error),
    ui.warnings(graph.report),
    listed,
    ui.card(
      "How it was read",
      notes.map((note) => ui.muted(inWords(note))),
      ui.settings({
        id: graph.id,
        source: graph.source,
        options: describeOptions(graph.options) || null,
        ...report,
      }),
    ),
  ];
}

/** A name stands for the newest graph that has it, so an older one must go by its id. */
async function referenceTo({ id, name }, signal) {
  const { items } = await get("graphs", { name, page_size: 1 }, signal);
  return items[0]?.id === id ? name : id;
}

async function jobsCard({ id, state }, signal) {
  const advice = state === "ready" && ui.writes("Run a method to find its communities.");
  const nothing = ui.empty("No jobs on this graph", advice);
  const columns = JOB_COLUMNS.filter(([name]) => name !== "Graph");
  const query = { graph: id };
  return ui.card("Jobs", await ui.pagedTable({ route: "jobs", query, columns, nothing, live: true, signal }));
}

async function groupsCard({ id }, signal) {
  const [query, nothing] = [{ table: id, order: "oldest" }, () => ui.empty("No groups are left")];
  return ui.card("Groups", await filteredList("graphs", { filters: ["q", "state"], query, nothing, signal }));
}

function parentNotice(parent) {
  const link = parentLink(parent, (name) => `${name} in ${parent.job}`);
  return h("p", { class: "notice" }, "It is a copy of ", link, ".");
}
