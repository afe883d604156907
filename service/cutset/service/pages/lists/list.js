// The lists of graphs, jobs, batches and schedules.

import { h } from "../dom.js";
import * as ui from "../widgets.js";
import { BATCH_COLUMNS, GRAPH_COLUMNS, JOB_COLUMNS, SCHEDULE_COLUMNS } from "./columns.js";
import { filterBar } from "./filters.js";

const firstJob = (rest) => ui.writes([h("a", { href: "#/" }, "Drop a file"), rest]);

const LISTS = {
  graphs: {
    title: "Graphs",
    states: ["importing", "ready", "grouped", "failed"],
    advice: () => firstJob(" to add the first one."),
    columns: GRAPH_COLUMNS,
  },
  jobs: {
    title: "Jobs",
    states: ["queued", "running", "cancelling", "succeeded", "failed", "cancelled"],
    advice: () => firstJob(" and choose a method to run the first one."),
    columns: JOB_COLUMNS,
  },
  batches: {
    title: "Batches",
    states: ["queued", "running", "succeeded", "failed", "cancelled"],
    form: ["New batch", "#/new-batch"],
    advice: () => "A batch runs many graphs, methods or settings at once, and compares them.",
    columns: BATCH_COLUMNS,
  },
  schedules: {
    title: "Schedules",
    states: ["active", "suspended"],
    asQuery: ({ state, ...rest }) => ({ ...rest, suspend: state && state === "suspended" }),
    form: ["New schedule", "#/new-schedule"],
    advice: () => "A schedule repeats a job at set times, such as every night.",
    columns: SCHEDULE_COLUMNS,
  },
};

export async function listPage(section, signal) {
  const { title, form, advice } = LISTS[section];
  const nothing = () => ui.empty(`No ${section} yet`, advice());
  const filters = ["q", "state", "method", "label", "from", "to"];
  const create = form && ui.writes(h("a", { class: "button primary", href: form[1] }, form[0]));
  return [
    ui.title(title, { actions: create }),
    ui.card(null, await filteredList(section, { filters, nothing, signal })),
  ];
}

/** Return the named `filters`, and below them the records that match both them and `query`. */
export async function filteredList(section, { filters, query, columns, nothing, signal }) {
  const { states, asQuery = (chosen) => chosen, columns: usual } = LISTS[section];
  const list = h("div");
  const bar = filterBar(filters, states, () => load());
  const load = ui.loader(list, () =>
    ui.pagedTable({
      route: section,
      query: { ...asQuery(bar.read()), ...query },
      columns: columns ?? usual,
      nothing: bar.isSet() ? ui.empty(`No ${section} match`, "Change or clear the filters.") : nothing(),
      live: true,
      signal,
    }),
  );
  await load();
  return [bar.element, list];
}
