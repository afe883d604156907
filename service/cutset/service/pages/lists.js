// The lists of graphs, jobs, batches and schedules.

import { withQuery } from "./api.js";
import { dateTime, fixed, h, number, userText } from "./dom.js";
import * as ui from "./widgets.js";

const created = ["Created", (record) => dateTime(record.created_at)];
const state = ["State", (record) => ui.badge(record.state)];
const firstJob = () => h("a", { href: "#/" }, "Drop a file");

export const JOB_COLUMNS = [
  ["Job", (job) => ui.link("jobs", job.id)],
  ["Graph", (job) => userText(job.graph_name)],
  ["Method", (job) => job.method],
  state,
  ["Communities", (job) => number(job.summary?.communities), "number"],
  ["Modularity", (job) => fixed(job.summary?.modularity), "number"],
  created,
];

const LISTS = {
  graphs: {
    title: "Graphs",
    states: ["importing", "ready", "failed"],
    advice: () => [firstJob(), " to add the first one."],
    columns: [
      ["Name", (graph) => ui.link("graphs", graph.id, graph.name)],
      state,
      ["Kind", (graph) => graph.kind],
      ["Vertices", (graph) => number(graph.vertices), "number"],
      ["Edges", (graph) => number(graph.edges), "number"],
      created,
    ],
  },
  jobs: {
    title: "Jobs",
    states: ["queued", "running", "cancelling", "succeeded", "failed", "cancelled"],
    advice: () => [firstJob(), " and choose a method to run the first one."],
    columns: JOB_COLUMNS,
  },
  batches: {
    title: "Batches",
    states: ["queued", "running", "succeeded", "failed", "cancelled"],
    form: ["New batch", "#/new-batch"],
    advice: () => "A batch runs many graphs, methods or settings at once, and compares them.",
    columns: [
      ["Batch", (batch) => ui.link("batches", batch.id, batch.name)],
      state,
      ["Jobs", (batch) => number(batch.jobs), "number"],
      ["Succeeded", (batch) => number(batch.counts.succeeded), "number"],
      ["Failed", (batch) => number(batch.counts.failed), "number"],
      created,
    ],
  },
  schedules: {
    title: "Schedules",
    form: ["New schedule", "#/new-schedule"],
    advice: () => "A schedule repeats a job at set times, such as every night.",
    columns: [
      ["Schedule", (schedule) => ui.link("schedules", schedule.id, schedule.name)],
      ["When", (schedule) => [h("code", {}, schedule.cron), ` ${schedule.time_zone}`]],
      ["Graph", (schedule) => userText(schedule.graph ?? schedule.source)],
      ["Method", (schedule) => schedule.method],
      ["Last run", (schedule) => (schedule.last_run ? ui.badge(schedule.last_run.state) : "none yet")],
      ["Next run", (schedule) => (schedule.suspend ? ui.badge("suspended") : dateTime(schedule.next_run_at))],
    ],
  },
};

export async function listPage({ section, query, signal }) {
  const { title, states, form, advice, columns } = LISTS[section];
  const list = h("section", { class: "card" });
  const load = ui.loader(list, (state) => {
    const nothing = state
      ? ui.empty(`No ${state} ${section}`, "Choose another state to see the others.")
      : ui.empty(`No ${section} yet`, advice());
    return ui.pagedTable({ route: section, query: { state }, columns, nothing, signal });
  });
  function filter(state) {
    history.replaceState(null, "", withQuery(`#/${section}`, { state }));
    load(state);
  }
  await load(query.state);
  const menu = states && ui.field("State", ui.select([["", "any"], ...states], query.state, filter));
  const create = form && h("a", { class: "button primary", href: form[1] }, form[0]);
  return [ui.title(title, { actions: [h("div", { class: "controls" }, menu), create] }), list];
}
