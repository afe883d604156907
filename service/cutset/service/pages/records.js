// The page of one graph, batch or schedule.

import { get, isActive, path, poll, post } from "./api.js";
import { SCALE_COLUMNS, timelineCard } from "./change-over-time.js";
import { MAX_COMPARED_JOBS, batchWarnings, comparison } from "./batch-comparison.js";
import { counted, dateTime, fixed, h, heading, number, text, userText } from "./dom.js";
import { JOB_COLUMNS } from "./lists.js";
import { describeGraph } from "./new-job.js";
import * as ui from "./widgets.js";

const action = (route, verb, label = heading(verb)) =>
  ui.button(label, () => post(`${route}/${verb}`).then(ui.reload));

/** A card with a progress bar, which reloads the page when the record ends. */
function progressCard(route, record, describe, signal) {
  const [bar, update] = ui.progress();
  const show = (latest) => (latest ? update(describe(latest), latest.done) : update(ui.UNREACHABLE));
  show(record);
  poll(route, show, signal).then(ui.reload, (error) => ui.report(error, bar));
  return ui.card("Progress", bar);
}

export async function graphPage({ id, signal }) {
  const graph = await get(path`graphs/${id}`, {}, signal);
  const ready = graph.state === "ready";
  const run = h("a", { class: "button primary", href: path`#/?graph=${graph.id}` }, "Run a method");
  const question = "Delete this graph, with all its jobs and their results?";
  const repeat = h("a", { class: "button", href: path`#/new-schedule?graph=${graph.name}` }, "Schedule");
  const actions = [ready && [run, repeat], ui.deleteButton("graphs", graph.id, question, { cascade: true })];
  const nothing = ui.empty("No jobs on this graph", ready && "Run a method to find its communities.");
  const columns = JOB_COLUMNS.filter(([name]) => name !== "Graph");
  const jobs = await ui.pagedTable({ route: "jobs", query: { graph: graph.id }, columns, nothing, signal });
  const { warnings, column_choice, notes = [], ...report } = graph.report ?? graph.options;
  return [
    ui.title(graph.name, { state: ui.badge(graph.state), about: ready && describeGraph(graph), actions }),
    isActive(graph) && progressCard(path`graphs/${graph.id}`, graph, () => "Reading the file", signal),
    graph.error && ui.failure(graph.error),
    ui.warnings(graph.report),
    ui.card("Jobs", jobs),
    ui.card(
      "How it was read",
      notes.map((note) => ui.muted(note)),
      ui.settings({ id: graph.id, source: graph.source, labels: graph.labels, ...report }),
    ),
  ];
}

export async function batchPage({ id, signal }) {
  const route = path`batches/${id}`;
  const batch = await get(route, {}, signal);
  const { counts } = batch;
  const actions = [
    ui.download("Download figures", `${batch.id}.csv`, `${route}/results`, { format: "csv" }),
    counts.succeeded > 0 && ui.download("Download assignments", `${batch.id}.tar`, `${route}/assignments`),
    counts.failed + counts.cancelled > 0 && action(route, "retry"),
    isActive(batch)
      ? action(route, "cancel")
      : ui.deleteButton("batches", id, "Delete this batch and its results?"),
  ];
  const sweep = h("section", { class: "card picture" });
  const description = "Modularity and the number of communities across the batch.";
  const drawn = counts.succeeded > 1 && !isActive(batch);
  if (drawn) {
    ui.loader(
      sweep,
      () => ui.picture(`${route}/plots/sweep`, description, `${id}-sweep`, signal),
      "Drawing…",
    )();
  }
  const query = { batch: id, order: "oldest" };
  const columns = JOB_COLUMNS.toSpliced(3, 0, ["Parameters, or why it failed", parameters]).slice(0, -1);
  const jobs = await ui.pagedTable({
    route: "jobs",
    query,
    columns,
    nothing: ui.empty("No jobs are left"),
    signal,
  });
  const compared = !isActive(batch) && batch.jobs <= MAX_COMPARED_JOBS;
  const results = compared ? (await get(`${route}/results`, {}, signal)).items : [];
  const ended = (latest) =>
    `${number(Math.round(latest.done * latest.jobs))} of ${number(latest.jobs)} jobs have ended`;
  const tally = ["succeeded", "failed", "cancelled"].map((state) => [heading(state), number(counts[state])]);
  const about = [counted(batch.jobs, "job", "jobs"), " · ", dateTime(batch.created_at)];
  return [
    ui.title(batch.name ?? batch.id, { state: ui.badge(batch.state), about, actions }),
    isActive(batch)
      ? progressCard(route, batch, ended, signal)
      : ui.facts(Object.fromEntries(tally), "figures"),
    batchWarnings(results),
    drawn && comparison(results),
    drawn && sweep,
    ui.card("Jobs", jobs),
  ];
}

function parameters(job) {
  if (job.error) return h("small", {}, userText(job.error));
  const given = Object.entries({ ...job.params, seed: job.seed }).filter(([, value]) => value != null);
  const listed = given.map(([name, value]) => `${name}=${text(value)}`).join(", ");
  return [h("small", {}, listed), remarks(job.summary?.warnings)];
}

const remarks = (warnings = []) => warnings.map((warning) => h("small", { class: "remark" }, warning));

export async function schedulePage({ id, query, signal }) {
  const route = path`schedules/${id}`;
  const schedule = await get(route, {}, signal);
  const { name, next_run_at, last_run, latest_job, created_at, suspend, ...spec } = schedule;
  const actions = [
    latest_job && h("a", { class: "button primary", href: path`#/jobs/${latest_job}` }, "Latest result"),
    action(route, "run", "Run now"),
    action(route, suspend ? "resume" : "suspend"),
    ui.deleteButton("schedules", schedule.id, "Delete this schedule? Its jobs and their results stay."),
  ];
  const columns = [
    ["Due", (run) => dateTime(run.scheduled_at)],
    ["Trigger", (run) => run.trigger],
    ["State", (run) => ui.badge(run.state)],
    ["Job", (run) => run.job && ui.link("jobs", run.job)],
    ["Communities", (run) => number(run.communities), "number"],
    ["Modularity", (run) => fixed(run.modularity), "number"],
    ...SCALE_COLUMNS,
    ["Vertices moved", (run) => number(run.alignment?.moved), "number"],
    ["Remarks", (run) => [run.reason && userText(run.reason), remarks(run.warnings)]],
  ];
  const nothing = ui.empty("No runs yet", "Choose Run now to try the schedule before its time.");
  const about = suspend ? "It queues nothing until it is resumed." : ["Next run: ", dateTime(next_run_at)];
  return [
    ui.title(name ?? schedule.id, { state: suspend && ui.badge("suspended"), about, actions }),
    last_run &&
      isActive(last_run) &&
      progressCard(path`jobs/${last_run.job}`, last_run, () => "A run is under way", signal),
    latest_job && schedule.align && (await timelineCard(schedule, query, signal)),
    ui.card("Runs", await ui.pagedTable({ route: `${route}/runs`, columns, nothing, signal })),
    ui.card("Settings", ui.settings(spec)),
  ];
}
