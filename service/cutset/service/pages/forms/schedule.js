// The form that creates a schedule, or edits one.

import { constants, get, patch, path, post } from "../api.js";
import { ownZone, text } from "../dom.js";
import * as ui from "../widgets.js";
import { methodFields, settingsFields, twoCardForm } from "./common.js";
import { discard, previewPlace, readingOptions, startPreview } from "./preview.js";
import { only, schemaFields, without } from "./schema-fields.js";

const WHEN_AND_WHAT = ["name", "cron", "time_zone", "graph", "source", "group_by"];
const FIELDS = {
  first: ["seed", "labels", "output", "notify", "warm_start", "keep_runs"],
  elsewhere: [...WHEN_AND_WHAT, "options", "method", "params"],
};

/** `id` names the schedule to edit. For a new one, the query may name a `graph` or a `source`. */
export async function scheduleForm({ id, query, signal }) {
  const route = path`schedules/${id}`;
  const [methods, earlier] = await Promise.all([get("methods", {}, signal), id && get(route, {}, signal)]);
  const given = earlier || { cron: "30 2 * * *", time_zone: ownZone(), graph: query.graph };
  const main = schemaFields(only(constants.schedule, WHEN_AND_WHAT), given);
  // Each run reads up to its own fire time.
  const reading = without(constants.read_options, ["until", "group_by"]);
  const options = readingOptions("Reading options and filters, for a source", given.options ?? {}, reading);
  const method = methodFields(methods.items, given);
  const settings = settingsFields(constants.schedule, FIELDS, given);
  main.suggest("time_zone", ["UTC", ...Intl.supportedValuesOf("timeZone")]);
  suggestGraphs(main, signal);

  function read() {
    const chosen = options.read();
    const spec = { ...main.read(), ...method.read(), ...settings.read() };
    return Object.keys(chosen).length ? { ...spec, options: chosen } : spec;
  }
  const before = read();

  async function save() {
    const spec = read();
    if (!spec.cron) throw new Error("“Cron” is required.");
    const schedule = await (earlier ? patch(route, changes(before, spec)) : post("schedules", spec));
    if (!signal.aborted) ui.go("schedules", schedule.id);
  }
  const advice = ui.muted("Give either a graph that is here, or a source that the operator allows.");
  const preview = sourcePreview(main, options, signal);
  return [
    earlier
      ? ui.title(`Edit ${earlier.name ?? earlier.id}`, { about: "Runs that have started are not affected." })
      : ui.title("New schedule", { about: "Repeat a job at set times, and follow its communities." }),
    twoCardForm(
      ui.card("1. When, and on what", advice, main.element, options.element, preview),
      ui.card("2. Method", method.element, settings.element),
      earlier ? "Save" : "Create",
      save,
      signal,
    ),
  ];
}

/**
 * Return the fields that were edited, with the default for any that was cleared.
 * The others must not be sent back: the form has only the start of a webhook's URL.
 */
function changes(before, after) {
  const names = Object.keys({ ...before, ...after }).filter(
    (name) => text(before[name]) !== text(after[name]),
  );
  const valueOf = (name) =>
    name in after ? after[name] : (constants.schedule.properties[name].default ?? null);
  return Object.fromEntries(names.map((name) => [name, valueOf(name)]));
}

/** Offer the names of the graphs that match what has been typed. */
function suggestGraphs(fields, signal) {
  const input = fields.element.querySelector("[name=graph]");
  async function suggest() {
    const q = input.value;
    const page = await get("graphs", { q }, signal).catch(() => null);
    if (page && q === input.value) fields.suggest("graph", [...new Set(page.items.map(({ name }) => name))]);
  }
  input.addEventListener("input", suggest);
  suggest();
}

function sourcePreview(main, options, signal) {
  const [place, load] = previewPlace(options, signal);
  let latest;
  async function obtain(update) {
    const { source, group_by } = main.read();
    if (!source) throw new Error("Fill in “Source” first.");
    if (/\{(date|time)\}/.test(source)) throw new Error("To preview it, put a date in place of the braces.");
    discard(latest);
    return (latest = await startPreview({ source, group_by }, options.read(), update, signal));
  }
  options.element.addEventListener("change", () => latest && load(obtain));
  signal.addEventListener("abort", () => discard(latest));
  return [ui.button("Preview the source", () => load(obtain)), place];
}
