// Change over time: a result's report against the run before, and one community through a schedule's runs.

import { get, path, withQuery } from "./api.js";
import { dateTime, fixed, h, heading, number, yesOrNo } from "./dom.js";
import { levelCounts, nameAt } from "./levels.js";
import { setAddress } from "./place.js";
import { lookedUpName, vertexCell } from "./result/names.js";
import * as ui from "./widgets.js";

const MAX_LISTED_IDS = 12;

/** The scale of a schedule's run, in its history and in a timeline. */
export const SCALE_COLUMNS = [
  ["Resolution", (run) => number(run.resolution), "number"],
  ["Significant", (run) => yesOrNo(run.significant)],
];

/** Return the card of one level of an aligned job. `open` shows a community of it by its number. */
export function changeReport({ job, route, level, named, signal }, alignment, open) {
  const table = (name) => `${route}/tables/${nameAt(level, name)}`;
  const list = h("div");
  async function find(stable_id) {
    const [found] = (await get(`${route}/communities`, { stable_id, level }, signal)).items;
    return open(found.community);
  }
  const current = (id) =>
    h(
      "button",
      { class: "plain", "aria-label": `Stable id ${id}`, onclick: ui.onAction(() => find(id)) },
      id,
    );
  const events = [
    ["Event", (row) => row.kind],
    ["Stable ids before", (row) => idList(row.before)],
    ["After", (row) => idList(row.after, current)],
    ["Size", (row) => number(row.size), "number"],
  ];
  const nothing = ui.muted("No community was born, ended, split or merged.");
  const query = { page_size: 10 };
  ui.loader(list, () =>
    ui.pagedTable({ route: table("changes"), query, columns: events, nothing, signal }),
  )();

  const moves = [
    ["Vertex", (row) => (named ? lookedUpName(job.id, row, signal) : vertexCell(row)), "name"],
    ["Stable id before", (row) => row.before],
    ["After", (row) => current(row.after)],
  ];
  const moved = h("div");
  const load = ui.loader(moved, () =>
    ui.pagedTable({ route: table("moved"), query, columns: moves, signal }),
  );
  const files = Object.entries({ xlsx: "Excel workbook", csv: "CSV for programs" }).map(([format, label]) =>
    ui.download(label, table("moved"), { format, exact: true }),
  );
  const counts = ["kept", "moved", "added", "removed"].map((name) => [
    `Vertices ${name}`,
    number(alignment[name]),
  ]);
  return ui.card(
    "Changes since the run before",
    ui.facts(Object.fromEntries(counts), "facts short"),
    list,
    alignment.moved > 0 &&
      h(
        "details",
        { ontoggle: () => load() },
        h("summary", {}, "The vertices that moved"),
        moved,
        h("p", { class: "row" }, files),
      ),
  );
}

function idList(ids, show = String) {
  const shown = ids.slice(0, MAX_LISTED_IDS).flatMap((id, place) => [place ? ", " : null, show(id)]);
  return [shown, ids.length > MAX_LISTED_IDS && ` and ${number(ids.length - MAX_LISTED_IDS)} more`];
}

const describe = ({ kind, before, after }) =>
  h(
    "div",
    {},
    before.length && after.length ? [idList(before), ` ${kind} into `, idList(after)] : heading(kind),
  );

export const timelineAddress = (schedule, follow, level, group) =>
  withQuery(path`#/schedules/${schedule}`, {
    follow,
    level: level > 1 ? level : null,
    group: group && JSON.stringify(group),
  });

/** Return the card that follows a community, chosen by its stable id or by a vertex that it has now. */
export async function timelineCard(schedule, { follow: first, level: firstLevel }, signal, group) {
  const result = path`jobs/${schedule.latest_job}/result`;
  const [summary, { attributes }] = await Promise.all([
    get(result, {}, signal),
    get(`${result}/contents`, {}, signal),
  ]);
  const central = ({ job, figures: { central: vertex } }) =>
    attributes.includes("name") ? lookedUpName(job, { vertex }, signal) : vertexCell({ vertex });
  const levels = levelCounts(summary).map((_, above) => String(above + 1));
  // An earlier run may have had more levels than the latest.
  const level = ui.select([...new Set([...levels, firstLevel ?? "1"])], firstLevel);
  const answer = h("div", { role: "status" });
  const input = h("input", { required: true, autocomplete: "off", spellcheck: "false", value: first });
  const by = ui.select(["Stable id", "Vertex"], first == null ? "Vertex" : "Stable id");
  const columns = [
    ["Run", (entry) => h("a", { href: path`#/jobs/${entry.job}` }, dateTime(entry.scheduled_at))],
    ...SCALE_COLUMNS,
    ["Community", (entry) => number(entry.figures?.community), "number"],
    ["Size", (entry) => number(entry.figures?.size), "number"],
    ["Moved in", (entry) => number(entry.moved_in), "number"],
    ["Moved out", (entry) => number(entry.moved_out), "number"],
    ["Conductance", (entry) => fixed(entry.figures?.conductance, 3), "number"],
    ["Most central", (entry) => entry.figures && central(entry)],
    ["Events", (entry) => entry.events.map(describe)],
  ];

  async function stableId() {
    if (by.value === "Stable id") return input.value.trim();
    const { items } = await get(`${result}/vertices`, { id: input.value, level: level.value }, signal);
    if (items[0].stable_id == null) throw new Error("The latest result has no stable ids.");
    return items[0].stable_id;
  }
  const load = ui.loader(answer, async () => {
    const id = await stableId();
    const route = path`schedules/${schedule.id}/timeline/${id}`;
    const query = { level: level.value, group: schedule.group_by?.map((column) => group[column]) };
    const table = await ui.pagedTable({ route, query, columns, signal });
    if (!signal.aborted) setAddress(timelineAddress(schedule.id, id, level.value, group));
    return [h("h3", {}, `Stable id ${id}`), table];
  });
  function onsubmit(event) {
    event.preventDefault();
    load();
  }
  if (first != null) load();
  const controls = [
    ui.field("Find it by", by),
    ui.field("Id", input),
    level.length > 1 && ui.field("Level", level),
    h("button", {}, "Follow"),
  ];
  return ui.card("Follow a community", h("form", { class: "row bottom", onsubmit }, controls), answer);
}
