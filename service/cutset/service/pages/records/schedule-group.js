// One group of a schedule that has `group_by`: its latest result, and the timelines of its communities.

import { get, path } from "../api.js";
import { timelineAddress, timelineCard } from "../change-over-time.js";
import { h, newId } from "../dom.js";
import { setAddress } from "../place.js";
import * as ui from "../widgets.js";

const SUGGESTED_GROUPS = 200;

/** The query's `group` is JSON. Without it, the group is that of the newest result. */
export async function groupCards({ id, group_by }, query, signal) {
  const newest = { schedule: id, state: "succeeded", page_size: SUGGESTED_GROUPS };
  const { items } = await get("jobs", newest, signal);
  if (!items[0]?.group) return null;
  const first = parsed(query.group) ?? items[0].group;
  const lists = group_by.map((column) => suggestions(items.map(({ group }) => group?.[column])));
  const inputs = group_by.map((column, at) =>
    h("input", { value: first[column], placeholder: "no value", list: lists[at].id }),
  );
  const chosen = () => Object.fromEntries(group_by.map((column, at) => [column, inputs[at].value || null]));
  const [result, timeline] = [h("div"), h("div")];

  const load = ui.loader(result, async (followed) => {
    const group = chosen();
    timeline.replaceChildren();
    const values = group_by.map((column) => group[column]);
    const schedule = await get(path`schedules/${id}`, { group: values }, signal);
    if (!schedule.latest_job) return ui.muted("This group has no result.");
    if (schedule.align) timeline.replaceChildren(await timelineCard(schedule, followed, signal, group));
    return h("a", { href: path`#/jobs/${schedule.latest_job}` }, "The latest result of this group");
  });
  function onsubmit(event) {
    event.preventDefault();
    setAddress(timelineAddress(id, null, 1, chosen()));
    load({});
  }
  await load(query);
  const fields = group_by.map((column, at) => ui.field(column, inputs[at]));
  const form = h("form", { class: "row bottom", onsubmit }, fields, lists, h("button", {}, "Show the group"));
  return [ui.card("Group", form, result), timeline];
}

function suggestions(values) {
  const options = [...new Set(values)].filter(Boolean).map((value) => h("option", { value }));
  return h("datalist", { id: newId() }, options);
}

function parsed(group) {
  try {
    return JSON.parse(group);
  } catch {
    return null;
  }
}
