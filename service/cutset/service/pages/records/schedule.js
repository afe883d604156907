// The page of one schedule. It keeps up with the runs that start and end while it is open.

import { constants, get, isActive, path, post } from "../api.js";
import { SCALE_COLUMNS, timelineCard } from "../change-over-time.js";
import { counted, fill, fixed, h, number, userText, zonedTime } from "../dom.js";
import { folded } from "../forms/common.js";
import { describeOptions } from "../forms/preview.js";
import { labelLinks } from "../lists/columns.js";
import { inWords } from "../messages.js";
import { readAddress } from "../place.js";
import * as ui from "../widgets.js";
import { acceptButton, action, remarks, webhookCard } from "./common.js";
import { groupCards } from "./schedule-group.js";

const REFRESH_SECONDS = 2;

export async function schedulePage({ id, signal }) {
  const route = path`schedules/${id}`;
  const [head, timeline] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  let shownState, shownResult;

  async function refresh() {
    const [schedule, isBusy] = await Promise.all([get(route, {}, signal), hasActiveJob(id, signal)]);
    const state = JSON.stringify([schedule, isBusy]);
    if (state !== shownState) {
      const focused = head.contains(document.activeElement) && document.activeElement.textContent;
      fill(head, heading(schedule, isBusy, route));
      [...head.querySelectorAll("a, button")].find((each) => each.textContent === focused)?.focus();
      shownState = state;
    }
    const { group_by, last_run, latest_job } = schedule;
    const result = group_by ? `${last_run?.id} ${last_run?.finished_at}` : latest_job;
    // Replacing the cards would drop what is being typed into them.
    if (result !== shownResult && !timeline.contains(document.activeElement)) {
      fill(timeline, await resultCards(schedule, signal));
      shownResult = result;
    }
    return schedule;
  }
  const schedule = await refresh();
  ui.keepUp(head, refresh, () => REFRESH_SECONDS, signal);

  const nothing = ui.empty("No runs yet", ui.writes("Choose Run now to try the schedule before its time."));
  const columns = runColumns(schedule);
  const [runs, webhook] = await Promise.all([
    ui.pagedTable({ route: `${route}/runs`, columns, nothing, live: true, signal }),
    webhookCard("schedule", schedule, signal),
  ]);
  const {
    name,
    labels,
    options,
    next_run_at,
    last_run,
    latest_job,
    waiting_runs,
    created_at,
    suspend,
    ...spec
  } = schedule;
  return [
    head,
    timeline,
    ui.card("Runs", ui.writes(backfillForm(route, schedule.time_zone)), runs),
    webhook,
    ui.card("Settings", ui.settings({ ...spec, options: options && describeOptions(setOptions(options)) })),
  ];
}

function resultCards(schedule, signal) {
  const { query } = readAddress();
  if (schedule.group_by) return groupCards(schedule, query, signal);
  return schedule.latest_job && schedule.align && timelineCard(schedule, query, signal);
}

const setOptions = (options) =>
  Object.fromEntries(
    Object.entries(options).filter(
      ([name, value]) => value != null && value !== constants.read_options.properties[name].default,
    ),
  );

/** The last run does not tell, since it may have been skipped for one that is still going. */
async function hasActiveJob(schedule, signal) {
  const pages = ["queued", "running"].map((state) => get("jobs", { schedule, state, page_size: 1 }, signal));
  return (await Promise.all(pages)).some(({ items }) => items.length);
}

function heading(schedule, isBusy, route) {
  const { id, name, suspend, latest_job, last_run, waiting_runs } = schedule;
  const actions = [
    latest_job && h("a", { class: "button primary", href: path`#/jobs/${latest_job}` }, "Latest result"),
    action(route, "run", "Run now"),
    ui.writes(h("a", { class: "button", href: path`#/edit-schedule/${id}` }, "Edit")),
    action(route, suspend ? "resume" : "suspend"),
    ui.deleteButton("schedules", id, "Delete this schedule? Its jobs and their results stay."),
  ];
  const about = [
    suspend
      ? "It queues nothing until it is resumed."
      : ["Next run: ", zonedTime(schedule.next_run_at, schedule.time_zone)],
    labelLinks("schedules", schedule.labels),
  ];
  const underWay = isBusy || waiting_runs > 0 || (last_run && isActive(last_run));
  return [
    ui.title(name ?? id, { state: suspend && ui.badge("suspended"), about, actions }),
    underWay ? underWayCard(waiting_runs, route) : last_run?.state === "failed" && failureOf(last_run),
  ];
}

function underWayCard(waiting, route) {
  const [bar, update] = ui.progress();
  update(`A run is under way${waiting ? `, and ${counted(waiting, "more waits", "more wait")}` : ""}`);
  bar.classList.add("grow");
  const cancel = action(route, "cancel", waiting ? "Cancel the runs" : "Cancel the run");
  return ui.card(null, h("div", { class: "row" }, bar, cancel));
}

function failureOf({ job, batch, reason, error_code }) {
  const route = batch ? path`batches/${batch}` : path`jobs/${job}`;
  const accept = acceptButton(route, error_code);
  return [
    ui.failure(["The last run failed: ", inWords(reason ?? "")]),
    (job ?? batch) && h("div", { class: "row" }, action(route, "retry", "Retry the run"), accept),
  ];
}

const FIGURE_COLUMNS = [
  ["Communities", (run) => number(run.communities), "number"],
  ["Modularity", (run) => fixed(run.modularity), "number"],
  ...SCALE_COLUMNS,
  ["Vertices moved", (run) => number(run.alignment?.moved), "number"],
];

const runColumns = ({ time_zone: zone, group_by }) => [
  [`Due, in ${zone}`, (run) => zonedTime(run.scheduled_at, zone)[0]],
  ["Trigger", (run) => run.trigger],
  ["State", (run) => ui.badge(run.state)],
  ["Result", ({ job, batch }) => (batch ? ui.link("batches", batch) : job && ui.link("jobs", job))],
  // Each group has its own figures, which the run's batch compares.
  ...(group_by ? [] : FIGURE_COLUMNS),
  [
    "Remarks",
    (run) => [run.reason && h("small", {}, userText(inWords(run.reason))), remarks(run.warnings)],
    "wide",
  ],
];

function backfillForm(route, zone) {
  const [from, to] = [h("input", { type: "date", required: true }), h("input", { type: "date" })];
  const problems = h("div");
  const submit = () =>
    post(`${route}/backfill`, { from: from.value, to: to.value || undefined }).then(ui.reload);
  const fields = [ui.field("From", from), ui.field("To", to), h("button", {}, "Run these dates")];
  return folded(
    "Run it for past dates",
    ui.muted(`It runs once for each fire time on these days in ${zone}, oldest first.`),
    h("form", { class: "filters open", onsubmit: ui.onAction(submit, problems) }, fields),
    problems,
  );
}
