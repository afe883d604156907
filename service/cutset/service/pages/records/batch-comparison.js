// A batch's results side by side, by graph and by setting, and what its jobs failed of or warn of.

import { path } from "../api.js";
import { counted, duration, fill, fixed, h, number, percent, text, userText, yesOrNo } from "../dom.js";
import { inWords } from "../messages.js";
import * as ui from "../widgets.js";

const MAX_COLUMNS = 12;
const ROWS_AT_FIRST = 50;
const MAX_NOTICES = 5;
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

/** Return a notice for each of the commonest failures and warnings, with links to their jobs. */
export function batchNotices(items) {
  const nameOf = rowNamer(items);
  const link = (row, place) => [
    place > 0 && ", ",
    ui.link("jobs", row.job, `${row.graph_name} (${nameOf(row)})`),
  ];
  function notice(kind, message, rows) {
    const further = rows.length > MAX_LINKS && ` and ${number(rows.length - MAX_LINKS)} more`;
    const links = h("small", { class: "below" }, rows.slice(0, MAX_LINKS).map(link), further);
    return h("p", { class: `notice ${kind}` }, inWords(message), links);
  }

  function notices(field, kind, further) {
    const affected = items.filter((row) => row[field]);
    const groups = [...Map.groupBy(affected, (row) => row[field])].sort(
      ([, a], [, b]) => b.length - a.length,
    );
    const rest = groups.slice(MAX_NOTICES).flatMap(([, rows]) => rows);
    return [
      groups.slice(0, MAX_NOTICES).map(([message, rows]) => notice(kind, message, rows)),
      rest.length > 0 && notice(kind, `${further}, which the list of jobs has.`, rest),
    ];
  }
  return [notices("error", "error", "Further failures"), notices("warnings", "warning", "Further warnings")];
}

/** Return the card, or null for a batch of one job. */
export function comparison(items) {
  if (items.length < 2) return null;
  if (!items.some((row) => row.state === "succeeded")) {
    return ui.card("Comparison", ui.muted("No job has succeeded, so there is nothing to compare."));
  }
  const nameOf = rowNamer(items);
  const settings = [...new Set(items.map(nameOf))];
  const graphs = [...Map.groupBy(items, (row) => row.graph)].map(([id, rows]) => ({
    id,
    name: rows[0].graph_name,
    edges: rows.find((row) => row.edges != null)?.edges,
    rows: new Map(rows.map((row) => [nameOf(row), row])),
  }));
  const namesakes = Map.groupBy(graphs, (graph) => graph.name);
  const graphLink = ({ id, name }) =>
    namesakes.get(name).length > 1 ? ui.graphName(id, name) : ui.link("graphs", id, name);
  const place = h("div");

  function show(figure, length = ROWS_AT_FIRST) {
    const scores = scoresOf(graphs, FIGURES[figure], settings.length > 1);
    const wide = settings.length > MAX_COLUMNS;
    const [columns, rows] = wide
      ? [columnsOfGraphs(graphs, scores, graphLink), settings]
      : [columnsOfSettings(settings, scores, graphLink), graphs];
    const more = ui.button(`Show all ${number(rows.length)}`, () => show(figure, rows.length));
    fill(place, ui.table(columns, rows.slice(0, length)), rows.length > length && more);
  }
  show("Modularity");
  const menu = ui.field("Figure", ui.select(Object.keys(FIGURES), "Modularity", show));
  return ui.card(
    null,
    h("div", { class: "row controls" }, h("h2", { class: "grow" }, "Comparison"), menu),
    place,
  );
}

/** Return how one figure is shown: a `cell` of the table, and a setting's `wins` and `mean`. */
function scoresOf(graphs, { read, show, best }, isContest) {
  const valuesOf = (rows) => rows.map((row) => row && read(row)).filter((value) => value != null);
  const bests = new Map(graphs.map((graph) => [graph, best?.(...valuesOf([...graph.rows.values()]))]));
  const isBest = (graph, setting) =>
    isContest &&
    valuesOf([graph.rows.get(setting)]).some((value) => Math.abs(value - bests.get(graph)) <= TOLERANCE);
  return {
    cell(graph, setting) {
      const row = graph.rows.get(setting);
      if (!row) return null;
      const shown =
        read(row) != null ? show(read(row)) : row.state === "succeeded" ? "–" : ui.badge(row.state);
      return h(
        "a",
        { href: path`#/jobs/${row.job}` },
        isBest(graph, setting) ? h("strong", {}, shown) : shown,
      );
    },
    wins: best && isContest && ((setting) => graphs.filter((graph) => isBest(graph, setting)).length),
    mean(setting) {
      const values = valuesOf(graphs.map((graph) => graph.rows.get(setting)));
      if (!values.length) return "–";
      const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
      const shown = show === yesOrNo ? percent(mean) : show(mean);
      return [shown, values.length < graphs.length && h("small", {}, ` of ${number(values.length)}`)];
    },
  };
}

/** The columns of a table with a row for each graph. */
function columnsOfSettings(settings, { cell, wins }, graphLink) {
  const head = (setting) => [
    userText(setting),
    wins && h("small", { class: "below" }, `best on ${counted(wins(setting), "graph", "graphs")}`),
  ];
  return [
    ["Graph", graphLink],
    ["Edges", (graph) => number(graph.edges), "number"],
    ...settings.map((setting) => [head(setting), (graph) => cell(graph, setting), "number compared"]),
  ];
}

/** The columns of a table with a row for each setting. With many graphs too, they only sum those up. */
function columnsOfGraphs(graphs, { cell, wins, mean }, graphLink) {
  const each = graphs.length > MAX_COLUMNS ? [] : graphs;
  return [
    ["Setting", userText],
    ...each.map((graph) => [graphLink(graph), (setting) => cell(graph, setting), "number compared"]),
    graphs.length > 1 && [`Mean of ${number(graphs.length)} graphs`, mean, "number"],
    graphs.length > 1 && wins && ["Best on", (setting) => number(wins(setting)), "number"],
  ].filter(Boolean);
}

/** Return a function that names a row by its method, and the settings that vary among that method's rows. */
function rowNamer(rows) {
  const settings = Object.keys(rows[0] ?? {}).filter(
    (name) => !NOT_SETTINGS.has(name) && !name.startsWith("group_"),
  );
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
