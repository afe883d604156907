// The tables of all of a level's communities, sorted and filtered, and of all the links between them.

import { fixed, h, percent } from "../dom.js";
import * as ui from "../widgets.js";
import { otherAttributes, setApart } from "./explanations.js";
import { centralNames, communityLink, withShortNames } from "./names.js";
import { INDEXING } from "./result.js";
import { figure, linkColumns } from "./tables.js";

const PAGE_SIZE = 15;
const ORDERS = {
  Largest: { sort: "size" },
  Smallest: { sort: "size", order: "ascending" },
  Densest: { sort: "density" },
  "Most internal weight": { sort: "internal_weight" },
  "Largest cut": { sort: "cut" },
  "Lowest conductance": { sort: "conductance", order: "ascending" },
  "Highest conductance": { sort: "conductance" },
  "Largest share of Q": { sort: "modularity_share" },
};
const SIDE_ORDERS = { "Most rows": { sort: "row_vertices" }, "Most columns": { sort: "column_vertices" } };
const BOUNDS = { min_size: "Least size", max_size: "Greatest size", min_density: "Least density" };
const SIDE_BOUNDS = { min_row_vertices: "Least rows", min_column_vertices: "Least columns" };

export function communityList(result) {
  const { place } = result;
  const bipartite = result.job.summary.modularity_form === "bipartite";
  const orders = { ...ORDERS, ...(bipartite && SIDE_ORDERS) };
  const bounds = { ...BOUNDS, ...(bipartite && SIDE_BOUNDS), parent: "Part of" };
  const change = (name) => (value) => place.note({ [name]: value });
  const kind = ui.select(
    [
      ["", "Communities"],
      ["links", "Links between them"],
    ],
    "",
    change("list"),
  );
  const order = ui.select(Object.keys(orders), "Largest", change("order"));
  const filters = Object.entries(bounds).map(([name, label]) => {
    const oninput = () => input.validity.valid && change(name)(input.value);
    const input = h("input", {
      type: "number",
      step: name === "parent" ? 1 : "any",
      placeholder: "any",
      oninput,
    });
    return { name, input, field: ui.field(label, input) };
  });
  const orderField = ui.field("Order", order);
  const list = h("div", { class: "stacked" });

  function table(now) {
    if (now.list === "links") {
      const nothing = ui.empty("No edge joins two communities");
      return result.pagedTable("links", { page_size: PAGE_SIZE }, { columns: linkColumns(result), nothing });
    }
    const given = filters.filter(({ field }) => !field.hidden).map(({ name }) => [name, now[name]]);
    const query = {
      ...orders[order.value],
      ...Object.fromEntries(given),
      explain: true,
      page_size: PAGE_SIZE,
    };
    return result.pagedTable("communities", query, {
      columns: columns(result, bipartite),
      items: (page) => withShortNames(page.items),
      nothing: ui.empty("No community is within these bounds", "Widen them to see some."),
    });
  }
  const load = ui.loader(list, table, INDEXING);
  place.watch(["level", "k", "list", "order", ...Object.keys(bounds)], (now) => {
    kind.value = now.list === "links" ? now.list : "";
    order.value = Object.hasOwn(orders, now.order) ? now.order : "Largest";
    orderField.hidden = Boolean(kind.value);
    for (const { name, input, field } of filters) {
      if (Number(input.value || NaN) !== Number(now[name])) input.value = now[name] ?? "";
      field.hidden = Boolean(kind.value) || (name === "parent" && now.level === 1);
    }
    load(now);
  });
  const controls = [
    h("h2", { class: "grow" }, "Communities"),
    ui.field("List", kind),
    orderField,
    filters.map(({ field }) => field),
  ];
  return ui.card(null, h("div", { class: "row controls bounds" }, controls), list);
}

function columns(result, bipartite) {
  const { level, k } = result.scope;
  const { alignment, level_alignments } = result.job.summary;
  return [
    ["Community", (row) => communityLink(result, row.community), "key"],
    level > 1 && ["Part of", (row) => communityLink(result, row.parent, level - 1)],
    k == null && [alignment, ...level_alignments][level - 1] && ["Stable id", (row) => row.stable_id],
    ["Most central", centralNames, "name"],
    otherAttributes(result.contents).length > 0 && ["Set apart by", setApart, "name"],
    figure("Size", "size"),
    bipartite && figure("Rows", "row_vertices"),
    bipartite && figure("Columns", "column_vertices"),
    figure("Density", "density"),
    figure("Internal weight", "internal_weight"),
    figure("Cut", "cut"),
    ["Conductance", (row) => fixed(row.conductance, 3), "number"],
    ["Share of Q", (row) => percent(row.modularity_share), "number"],
  ].filter(Boolean);
}
