// The form for a schedule.

import { constants, get, post } from "./api.js";
import { methodChooser, twoCardForm } from "./choosers.js";
import { h } from "./dom.js";
import { schemaFields } from "./schema-fields.js";
import * as ui from "./widgets.js";

const FIELDS = "name cron time_zone graph source output output_columns warm_start keep_runs".split(" ");

export async function newSchedule({ query, signal }) {
  const [methods, graphs] = await Promise.all([
    get("methods", {}, signal),
    get("graphs", { state: "ready" }, signal),
  ]);
  const properties = Object.fromEntries(FIELDS.map((name) => [name, constants.schedule.properties[name]]));
  const names = [...new Set(graphs.items.map((graph) => graph.name))];
  // Any name may be typed, and those of the newest graphs are offered.
  properties.graph = { ...properties.graph, anyOf: [{ type: "string" }, { enum: names }] };
  const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const [fields, read] = schemaFields({ properties }, { cron: "30 2 * * *", time_zone, graph: query.graph });
  // Each run reads up to its own fire time.
  const { until, ...reading } = constants.read_options.properties;
  const [options, readOptions] = schemaFields({ properties: reading });
  const advanced = h("details", {}, h("summary", {}, "Reading options, for a source"), options);
  const [methodCard, chosenMethod] = methodChooser(methods.items);

  async function create() {
    const given = readOptions();
    const spec = { ...read(), ...chosenMethod(), ...(Object.keys(given).length && { options: given }) };
    const schedule = await post("schedules", spec);
    if (!signal.aborted) ui.go("schedules", schedule.id);
  }
  const advice = ui.muted("Give either a graph that is here, or a source that the operator allows.");
  return [
    ui.title("New schedule", { about: "Repeat a job at set times, and follow its communities." }),
    twoCardForm(ui.card("1. When, and on what", advice, fields, advanced), methodCard, "Create", create),
  ];
}
