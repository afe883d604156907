// The panel of one vertex: its community, its attributes, its neighbours and their communities.

import { counted, fixed, h, number, percent, text, userText } from "../dom.js";
import { nameAt } from "../levels.js";
import * as ui from "../widgets.js";
import { otherAttributes } from "./explanations.js";
import { communityLink, nameOf, withShortNames } from "./names.js";
import { INDEXING } from "./result.js";
import { figure, namedCommunity, vertexColumn } from "./tables.js";

const SHOWN_ATTRIBUTES = 24;
const SHOWN_COMMUNITIES = 6;

export async function vertexProfile(result, id, side) {
  const attributes = otherAttributes(result.contents).slice(0, SHOWN_ATTRIBUTES);
  const { items } = await result.ask("vertices", { id, side }, [...result.usualColumns, ...attributes]);
  const [row] = items;
  const values = attributes
    .filter((name) => row[name] != null && row[name] !== row.name)
    .map((name) => [name, userText(text(row[name]))]);
  const edges = h("div", { class: "stack" });
  ui.loader(edges, () => neighbours(result, id, side), INDEXING)();
  const statement = [
    row.side && `The ${row.side} `,
    h("strong", {}, userText(row.vertex)),
    nameOf(row) !== id && [" (", userText(nameOf(row)), ")"],
    " is in community ",
    communityLink(result, row.community),
    result.hasConfidence && ` with confidence ${fixed(row.confidence, 2)}`,
  ];
  return h(
    "section",
    { class: "stack vertex-profile", "aria-label": "The chosen vertex" },
    h("p", { class: "notice", role: "status" }, statement),
    values.length > 0 && ui.facts(Object.fromEntries(values), "facts rows"),
    edges,
    result.scope.k == null && memberships(result, id, row.side),
  );
}

async function neighbours(result, id, side) {
  const { total, communities } = await result.ask("neighbours", { id, side });
  if (!total) return ui.muted("It has no edges.");
  const arrows = { out: "to it ", in: "from it " };
  const columns = [
    vertexColumn(result, "Neighbour"),
    ["In", (row) => communityLink(result, row.community)],
    [
      "Weight",
      (row) => [row.direction && h("small", {}, arrows[row.direction]), number(row.weight)],
      "number",
    ],
  ];
  const items = (page) => withShortNames(page.items);
  const totals = [
    namedCommunity(result, "They lead to"),
    figure("Edges", "edges"),
    figure("Weight", "weight"),
  ];
  return [
    h("h3", {}, counted(total, "edge", "edges")),
    ui.table(totals, withShortNames(communities.slice(0, SHOWN_COMMUNITIES))),
    h("div", {}, await result.pagedTable("neighbours", { id, side, page_size: 8 }, { columns, items })),
  ];
}

/** Offer every community that a vertex belongs to. It waits to be opened, since a worker must compute it. */
function memberships(result, id, side) {
  const list = h("div");
  const columns = [
    ["Community", (row) => communityLink(result, row.community)],
    ["Share of its ties", (row) => percent(row.share), "number"],
  ];
  const route = `${result.route}/tables/${nameAt(result.scope.level, "memberships")}`;
  const items = (page) => page.items.filter((row) => row.side === side);
  const load = ui.loader(list, () =>
    ui.pagedTable({ route, query: { id }, columns, items, signal: result.signal }),
  );
  const ontoggle = (event) => event.target.open && load();
  return h("details", { ontoggle }, h("summary", {}, "Every community that it belongs to"), list);
}
