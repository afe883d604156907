// A job: its progress, then its result or why it has none.

import { get, isActive, path, poll } from "../api.js";
import { dateTime, h, heading } from "../dom.js";
import { labelLinks } from "../lists/columns.js";
import { downloadMenu } from "../result/downloads.js";
import { resultView } from "../result/page.js";
import { Result } from "../result/result.js";
import * as ui from "../widgets.js";
import { acceptButton, action, parentLink, webhookCard } from "./common.js";

export async function jobPage({ id, query, signal }) {
  const route = path`jobs/${id}`;
  const job = await get(route, {}, signal);
  const about = [
    job.method,
    " · ",
    dateTime(job.created_at),
    " · ",
    ui.link("graphs", job.graph, "About the graph"),
  ];
  const head = (state, ...actions) =>
    ui.title(job.graph_name, { state: [ui.tag(job.graph), state], about, actions });
  const webhook = await webhookCard("job", job, signal);

  if (isActive(job)) {
    const state = ui.badge(job.state);
    const [bar, update] = ui.progress();
    function show(latest) {
      if (!latest) return update(ui.UNREACHABLE);
      const { phase, done, compiling } = latest.progress;
      update(compiling ? "Compiling, which happens only once" : heading(phase), done);
      state.className = `badge ${(state.textContent = latest.state)}`;
    }
    show(job);
    poll(route, show, signal).then(ui.reload, (error) => ui.report(error, bar));
    const advice = ui.muted("The job goes on if you leave this page.");
    return [head(state, action(route, "cancel")), ui.card("Progress", bar, advice), details(job), webhook];
  }

  const again = ui.writes(h("a", { class: "button", href: path`#/?like=${job.id}` }, "Change and run"));
  const remove = ui.deleteButton("jobs", job.id, "Delete this job and its result?");
  if (job.state !== "succeeded") {
    const accept = acceptButton(route, job.error_code);
    return [
      head(ui.badge(job.state), action(route, "retry", "Retry", "primary"), accept, again, remove),
      job.state === "failed" ? ui.failure(job.error) : h("p", { class: "notice" }, "The job was cancelled."),
      details(job),
      webhook,
    ];
  }

  const [contents, graph] = await Promise.all([
    get(`${route}/result/contents`, {}, signal),
    get(path`graphs/${job.graph}`, {}, signal),
  ]);
  const result = new Result(job, contents, query, signal);
  if (graph.parent) about.push(" · ", parentLink(graph.parent, (name) => `Made from ${name}`));
  return [
    head(ui.badge(job.state), downloadMenu(result), again, remove),
    ui.warnings(graph.report),
    ui.warnings(job.summary),
    resultView(result),
    details(job),
    webhook,
  ];
}

function details(job) {
  const record = ui.facts({
    Id: job.id,
    Batch: job.batch && ui.link("batches", job.batch),
    Schedule: job.schedule && ui.link("schedules", job.schedule),
    "Started from": job.initial_job && ui.link("jobs", job.initial_job),
    "Aligned to": job.align_to_job && ui.link("jobs", job.align_to_job),
    Started: job.started_at && dateTime(job.started_at),
    Finished: job.finished_at && dateTime(job.finished_at),
    Attempts: job.attempt,
    Output: job.output,
    Labels: labelLinks("jobs", job.labels) || null,
  });
  return h(
    "div",
    { class: "columns even" },
    ui.card("Parameters", ui.settings({ method: job.method, ...job.params, seed: job.seed })),
    ui.card("Details", record, ui.settings(job.summary?.details ?? {})),
  );
}
