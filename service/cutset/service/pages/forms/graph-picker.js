// Choosing among the graphs that the service has, however many they are.

import { get } from "../api.js";
import { dateTime, h, newId, userText } from "../dom.js";
import { describeGraph } from "../lists/columns.js";
import { searchInput } from "../lists/filters.js";
import * as ui from "../widgets.js";
import { describeOptions } from "./preview.js";

/**
 * Return a searchable list of graphs, or null if there are none. `chosen` maps ids to graphs.
 * The `element` changes it and then calls `onChange`. After any other change, call `update`.
 */
export async function graphPicker({ multiple, chosen, onChange, signal }) {
  if (!(await get("graphs", { page_size: 1 }, signal)).items.length) return null;
  const [list, group] = [h("div", { class: "picker" }), newId()];

  function update() {
    for (const box of list.querySelectorAll("input")) box.checked = chosen.has(box.value);
  }
  function choice(graph) {
    function onchange(event) {
      if (!multiple) chosen.clear();
      if (event.target.checked) chosen.set(graph.id, graph);
      else chosen.delete(graph.id);
      onChange();
    }
    const type = multiple ? "checkbox" : "radio";
    const box = h("input", { type, name: group, value: graph.id, checked: chosen.has(graph.id), onchange });
    box.disabled = graph.state === "failed";
    const read = describeOptions(graph.options);
    const about = h(
      "small",
      {},
      describeGraph(graph),
      " · ",
      dateTime(graph.created_at),
      read && ` · ${read}`,
    );
    return h("label", {}, box, h("span", {}, userText(graph.name), " ", ui.tag(graph.id), about));
  }
  const load = ui.loader(list, (q) =>
    ui.pagedTable({
      route: "graphs",
      query: { q, page_size: multiple ? 10 : 5 },
      columns: [["Graph", choice]],
      nothing: ui.muted("No graph matches."),
      signal,
    }),
  );
  const search = searchInput("", load);

  // A table with groups is left out, since the graphs of its groups are in the list too.
  async function tickAll() {
    let page_token;
    do {
      const page = await get(
        "graphs",
        { state: "ready", q: search.value, page_size: 1000, page_token },
        signal,
      );
      for (const graph of page.items) chosen.set(graph.id, graph);
      page_token = page.next_page_token;
    } while (page_token);
    update();
    onChange();
  }
  await load();
  const controls = [
    ui.field("Or find one that is here", search),
    multiple && ui.button("Tick all matches", tickAll),
  ];
  return { element: [h("div", { class: "row bottom" }, controls), list], update };
}
