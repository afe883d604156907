// The page of one batch.

import { get, isActive, path } from "../api.js";
import { counted, dateTime, h, heading, number, text, userText } from "../dom.js";
import { JOB_COLUMNS, labelLinks } from "../lists/columns.js";
import { filteredList } from "../lists/list.js";
import { inWords } from "../messages.js";
import { recall } from "../place.js";
import * as ui from "../widgets.js";
import { batchNotices, comparison } from "./batch-comparison.js";
import { action, progressCard, remarks, webhookCard } from "./common.js";

const MAX_COMPARED_JOBS = 10_000;

export async function batchPage({ id, signal }) {
  const route = path`batches/${id}`;
  const batch = await get(route, {}, signal);
  const { counts } = batch;
  const actions = [
    ui.download("Download figures", `${route}/results`, { format: "csv" }),
    counts.succeeded > 0 && ui.download("Download assignments", `${route}/assignments`),
    (counts.failed + counts.cancelled > 0 || batch.error) && action(route, "retry"),
    isActive(batch)
      ? action(route, "cancel")
      : ui.deleteButton("batches", id, "Delete this batch and its results?"),
  ];
  const columns = [
    ["Job", (job) => ui.link("jobs", job.id)],
    ...JOB_COLUMNS.slice(1, -1).toSpliced(2, 0, ["Parameters, or why it failed", parameters, "wide"]),
  ];
  const [jobs, outcome, webhook] = await Promise.all([
    filteredList("jobs", {
      filters: ["q", "state", "method"],
      query: { batch: id, order: "oldest" },
      columns,
      nothing: () => ui.empty("No jobs are left"),
      signal,
    }),
    !isActive(batch) && outcomeOf(batch, route, signal),
    webhookCard("batch", batch, signal),
  ]);
  const ended = (latest) =>
    `${number(Math.round(latest.done * latest.jobs))} of ${number(latest.jobs)} jobs have ended`;
  const about = [
    counted(batch.jobs, "job", "jobs"),
    " · ",
    dateTime(batch.created_at),
    batch.output && [" · output in ", userText(batch.output)],
    labelLinks("batches", batch.labels),
  ];
  return [
    ui.title(batch.name ?? batch.id, { state: ui.badge(batch.state), about, actions }),
    batch.error && ui.failure(`The output could not be written: ${batch.error}`),
    recall("leftOut")?.map((cause) => h("p", { class: "notice warning" }, cause)),
    outcome || progressCard(route, batch, ended, signal),
    ui.card("Jobs", jobs),
    webhook,
  ];
}

/** Return what a batch that has ended came to: its counts, failures, warnings, comparison and picture. */
async function outcomeOf({ id, jobs, counts }, route, signal) {
  const tally = ["succeeded", "failed", "cancelled"].map((state) => [heading(state), number(counts[state])]);
  const figures = ui.facts(Object.fromEntries(tally), "figures");
  const sweep = counts.succeeded > 1 && h("section", { class: "card picture" });
  const description = "Modularity and the number of communities across the batch.";
  const draw = () => ui.picture(`${route}/plots/sweep`, description, signal);
  if (sweep) ui.loader(sweep, draw, "Drawing…")();

  if (jobs <= MAX_COMPARED_JOBS) {
    const { items } = await get(`${route}/results`, {}, signal);
    return [figures, batchNotices(items), comparison(items), sweep];
  }
  const { items } = await get("jobs", { batch: id, state: "failed", page_size: 1000 }, signal);
  const failed = items.map(({ id, graph_name, method, error }) => ({ job: id, graph_name, method, error }));
  const reason = `The page compares up to ${number(MAX_COMPARED_JOBS)} jobs. The downloaded figures have all.`;
  return [figures, batchNotices(failed), ui.card("Comparison", ui.muted(reason)), sweep];
}

function parameters(job) {
  if (job.error) return h("small", {}, userText(inWords(job.error)));
  const given = Object.entries({ ...job.params, seed: job.seed }).filter(([, value]) => value != null);
  const listed = given.map(([name, value]) => `${name}=${text(value)}`).join(", ");
  return [h("small", {}, listed), remarks(job.summary?.warnings)];
}
