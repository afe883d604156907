// How graphs, jobs, batches and schedules look in a list.

import { withQuery } from "../api.js";
import { counted, dateTime, fixed, h, labelPairs, number, userText, zonedTime } from "../dom.js";
import * as ui from "../widgets.js";

const kindOf = (graph) => [graph.kind, graph.signed ? "signed" : graph.weighted ? "weighted" : "unweighted"];

export function describeGraph(graph) {
  const { state, groups, options, vertices, edges } = graph;
  if (state === "grouped") return `${counted(groups, "group", "groups")} by ${options.group_by.join(", ")}`;
  if (state !== "ready") return state;
  const size = [counted(vertices, "vertex", "vertices"), counted(edges, "edge", "edges")];
  return [...size, ...kindOf(graph)].join(" · ");
}

/** Show labels, each as a link to the records of `section` that have it. */
export function labelLinks(section, labels) {
  const pairs = labelPairs(labels);
  const link = (label) =>
    h("a", { class: "badge", href: withQuery(`#/${section}`, { label }) }, userText(label));
  return pairs.length > 0 && h("span", { class: "labels" }, pairs.map(link));
}

const created = ["Created", (record) => dateTime(record.created_at)];
const state = ["State", (record) => ui.badge(record.state)];
const named = (heading, section) => [
  heading,
  ({ id, name, labels }) => [
    ui.link(section, id, name),
    name && [" ", ui.tag(id)],
    labelLinks(section, labels),
  ],
];

export const GRAPH_COLUMNS = [
  named("Name", "graphs"),
  state,
  ["Kind", (graph) => (graph.groups ? describeGraph(graph) : graph.kind && kindOf(graph).join(", "))],
  ["Vertices", (graph) => number(graph.vertices), "number"],
  ["Edges", (graph) => number(graph.edges), "number"],
  created,
];

export const JOB_COLUMNS = [
  ["Job", (job) => [ui.link("jobs", job.id), labelLinks("jobs", job.labels)]],
  ["Graph", (job) => [userText(job.graph_name), " ", ui.tag(job.graph)], "wide"],
  ["Method", (job) => job.method],
  state,
  ["Communities", (job) => number(job.summary?.communities), "number"],
  ["Modularity", (job) => fixed(job.summary?.modularity), "number"],
  created,
];

export const BATCH_COLUMNS = [
  named("Batch", "batches"),
  state,
  ["Jobs", (batch) => number(batch.jobs), "number"],
  ["Succeeded", (batch) => number(batch.counts.succeeded), "number"],
  ["Failed", (batch) => number(batch.counts.failed), "number"],
  created,
];

export const SCHEDULE_COLUMNS = [
  ["Schedule", ({ id, name, labels }) => [ui.link("schedules", id, name), labelLinks("schedules", labels)]],
  ["When", (schedule) => h("code", {}, schedule.cron)],
  ["Graph", (schedule) => userText(schedule.graph ?? schedule.source)],
  ["Method", (schedule) => schedule.method],
  ["Last run", (schedule) => (schedule.last_run ? ui.badge(schedule.last_run.state) : "none yet")],
  [
    "Next run",
    ({ suspend, next_run_at, time_zone }) =>
      suspend ? ui.badge("suspended") : zonedTime(next_run_at, time_zone),
  ],
];
