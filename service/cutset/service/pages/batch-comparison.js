// A batch's results side by side: a row per graph, and a column per method and setting.

import { path } from "./api.js";
import { counted, duration, fixed, h, number, text, userText, yesOrNo } from "./dom.js";
import * as ui from "./widgets.js";

export const MAX_COMPARED_JOBS = 2000;
const MAX_COLUMNS = 12;
const MAX_WARNINGS = 5;
const MAX_LINKS = 5;
// Equal partitions can differ in modularity by round-off.
const TOLERANCE = 1e-9;
const NOT_SETTINGS = new Set([
  ...["job", "graph", "graph_name", "method", "state", "vertices", "edges", "communities", "modularity"],
  ...["cut", "quality", "chosen_resolution", "significant", "warnings", "seconds", "error", "error_code"],
]);
const FIGURES = {
  Modularity: { read: (row) => row.modularity, show: fixed, best: Math.max },
  Communities: { read: (row) => row.communities, show: number },
  Resolution: { read: (row) => row.chosen_resolution ?? row.resolution, show: number },
  Significant: { read: (row) => row.significant, show: yesOrNo },
  // Each setting has its own objective and resolution, so their qualities are not ranked.
  Quality: { read: (row) => row.quality, show: number },
  Cut: { read: (row) => row.cut, show: number, best: Math.min },
  Time: { read: (row) => row.seconds, show: duration, best: Math.min },
};

/** Return a notice for each of the commonest warnings of a batch's results, with links to their jobs. */
export function batchWarnings(items) {
  const warned = items.filter((row) => row.warnings);
  const groups = [...Map.groupBy(warned, (row) => row.warnings)].sort(([, a], [, b]) => b.length - a.length);
  const rest = groups.slice(MAX_WARNINGS).flatMap(([, rows]) => rows);
  const nameOf = rowNamer(items);
  const notice = ([warning, rows]) =>
    h(
      "p",
      { class: "notice warning" },
      rows
        .slice(0, MAX_LINKS)
        .map((row, place) => [
          place > 0 && ", ",
          ui.link("jobs", row.job, `${row.graph_name} (${nameOf(row)})`),
        ]),
      rows.length > MAX_LINKS && ` and ${number(rows.length - MAX_LINKS)} more`,
      `: ${warning}`,
    );
  const further = rest.length > 0 && notice(["Further warnings, which the list of jobs has.", rest]);
  return [groups.slice(0, MAX_WARNINGS).map(notice), further];
}

/** Return the card, or null if the batch has nothing to compare, or more than fits. */
export function comparison(items) {
  const nameOf = rowNamer(items);
  const names = [...new Set(items.map(nameOf))];
  if (names.length < 2 || names.length > MAX_COLUMNS) return null;
  const graphs = [...Map.groupBy(items, (row) => row.graph).values()];
  const place = h("div");

  function show(figure) {
    const { read, show, best } = FIGURES[figure];
    const isBest = (rows, row) =>
      best && Math.abs(read(row) - best(...rows.map(read).filter((value) => value != null))) <= TOLERANCE;
    const find = (rows, name) => rows.find((row) => nameOf(row) === name);
    const cell = (name) => (rows) => {
      const row = find(rows, name);
      if (!row) return null;
      const shown = read(row) == null ? null : show(read(row));
      const properties = { href: path`#/jobs/${row.job}`, title: row.error };
      if (shown == null) return h("a", properties, row.state === "succeeded" ? "–" : ui.badge(row.state));
      return h("a", properties, isBest(rows, row) ? h("strong", {}, shown) : shown);
    };
    const wins = (name) =>
      graphs.filter(
        (rows) => find(rows, name) && read(find(rows, name)) != null && isBest(rows, find(rows, name)),
      );
    const head = (name) => [
      userText(name),
      best && h("small", {}, h("br"), `best on ${counted(wins(name).length, "graph", "graphs")}`),
    ];
    const columns = [
      ["Graph", ([row]) => ui.link("graphs", row.graph, row.graph_name)],
      ["Edges", (rows) => number(rows.find((row) => row.edges != null)?.edges), "number"],
      ...names.map((name) => [head(name), cell(name), "number compared"]),
    ];
    place.replaceChildren(ui.table(columns, graphs));
  }
  show("Modularity");
  const menu = ui.field("Figure", ui.select(Object.keys(FIGURES), "Modularity", show));
  return ui.card(
    null,
    h("div", { class: "row controls" }, h("h2", { class: "grow" }, "Comparison"), menu),
    place,
  );
}

/** Return a function that names a row by its method, and the settings that vary among that method's rows. */
function rowNamer(rows) {
  const settings = Object.keys(rows[0] ?? {}).filter((name) => !NOT_SETTINGS.has(name));
  const varying = new Map();
  for (const [method, own] of Map.groupBy(rows, (row) => row.method)) {
    varying.set(
      method,
      settings.filter((name) => own.some((row) => row[name] !== own[0][name])),
    );
  }
  return (row) => {
    const given = varying.get(row.method).filter((name) => row[name] != null);
    return [row.method, ...given.map((name) => `${name}=${text(row[name])}`)].join(" ");
  };
}
