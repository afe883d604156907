// Exploring a result: its pictures, its communities and their members, and the search for a vertex.

import { get, path, post, withQuery } from "./api.js";
import { changeReport, timelineAddress } from "./change-over-time.js";
import { counted, fill, fixed, h, heading, newId, number, percent, text, userText } from "./dom.js";
import * as described from "./explanations.js";
import { levelCounts, nameAt } from "./levels.js";
import * as ui from "./widgets.js";

/** Return the view of the level that the page's `query` names, below a chooser if there are several. */
export async function resultView(job, contents, query, signal) {
  const counts = levelCounts(job.summary);
  const place = h("div");
  const build = (level, start) => {
    const route = path`jobs/${job.id}/result`;
    return levelView({ job, contents, route, level, levels: counts.length, goTo, signal }, start);
  };
  const load = ui.loader(place, build);

  /** Show another level. `start` may name the `community` to open, or a `parent` whose parts to list. */
  async function goTo(level, start) {
    menu.value = level;
    history.replaceState(null, "", withQuery(path`#/jobs/${job.id}`, { level: level > 1 ? level : null }));
    await load(level, start);
    if (start) menu.focus();
  }
  const first = counts[query.level - 1] == null ? 1 : Number(query.level);
  const options = counts.map((count, above) => [
    above + 1,
    `${above + 1}: ${counted(count, "community", "communities")}`,
  ]);
  const menu = ui.select(options, first, (level) => goTo(Number(level)));
  fill(place, await build(first));
  return [counts.length > 1 && h("div", { class: "row controls" }, ui.field("Level", menu)), place];
}

/** `shown` has what every part of the view needs: the job, its contents, its route and the level. */
async function levelView(shown, { community = 0, parent } = {}) {
  const { job, route, level, signal } = shown;
  const detail = h("section", { class: "card", tabindex: -1, "aria-label": "The chosen community" });
  const load = ui.loader(detail, (chosen) => communityDetail(shown, chosen, linkTo));
  const open = (chosen) => load(chosen).then(() => detail.focus());

  /** Return a button that opens a community. */
  function linkTo(chosen) {
    const properties = { class: "plain", "aria-label": `Community ${chosen}`, onclick: () => open(chosen) };
    return h("button", properties, ui.swatch(chosen), chosen);
  }
  const [plots, first] = await Promise.all([
    get(`${route}/plots`, { level }, signal),
    parent != null && get(`${route}/communities`, { level, parent, page_size: 1 }, signal),
  ]);
  load(first ? first.items[0].community : community);
  const alignment = [job.summary.alignment, ...job.summary.level_alignments][level - 1];
  // A schedule's first run is aligned to nothing, and all of it is new.
  const changes =
    alignment?.kept + alignment?.moved + alignment?.removed > 0 && changeReport(shown, alignment, open);
  const list = communities(shown, linkTo, { aligned: Boolean(alignment), parent });
  return h(
    "div",
    { class: "columns" },
    h("div", {}, plotTabs(shown, plots.items), changes, list),
    h("div", {}, search(shown, linkTo, load), detail),
  );
}

function plotTabs({ job, route, level, signal }, plots) {
  const panel = h("div", { role: "tabpanel", class: "picture", id: newId() });
  const draw = ({ kind, description }) =>
    ui.picture(`${route}/plots/${kind}`, description, `${job.id}-${nameAt(level, kind)}`, signal, { level });
  const drawn = new Map();
  const load = ui.loader(
    panel,
    async (plot) => drawn.get(plot) ?? drawn.set(plot, await draw(plot)).get(plot),
    "Drawing…",
  );
  const tabs = plots.map((plot, place) =>
    h(
      "button",
      { role: "tab", id: newId(), "aria-controls": panel.id, onclick: () => open(place) },
      heading(plot.kind),
    ),
  );

  function open(chosen) {
    tabs.forEach((tab, place) => {
      tab.ariaSelected = place === chosen;
      tab.tabIndex = place === chosen ? 0 : -1;
    });
    panel.setAttribute("aria-labelledby", tabs[chosen].id);
    load(plots[chosen]);
  }

  function onkeydown(event) {
    const place = tabs.indexOf(event.target);
    const next = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: -1 }[event.key];
    if (next == null || event.altKey) return;
    event.preventDefault();
    tabs.at(next % tabs.length).focus();
    document.activeElement.click();
  }
  open(0);
  return ui.card(null, h("div", { role: "tablist", "aria-label": "Pictures", onkeydown }, tabs), panel);
}

function search({ contents, route, level, signal }, linkTo, openCommunity) {
  const [answer, more] = [h("div", { role: "status" }), h("div")];
  const input = h("input", { type: "search", required: true, autocomplete: "off", spellcheck: "false" });
  const load = ui.loader(
    answer,
    async (id) => {
      const query = { id, level, skip_unknown: true };
      const lookup = described.withUsualColumns(`${route}/vertices`, query, contents);
      const { items } = await get(lookup, {}, signal);
      fill(more, items.length > 0 && memberships({ route, level, signal }, id, linkTo));
      if (!items.length) {
        const advice = ". An id must match exactly, in case and spaces too.";
        const asked = h("strong", {}, userText(id));
        return h("p", { class: "notice warning" }, "There is no vertex ", asked, advice);
      }
      openCommunity(items[0].community);
      return items.map(({ vertex, name, side, community, confidence }) =>
        h(
          "p",
          { class: "notice" },
          side && `The ${side} `,
          h("strong", {}, userText(vertex)),
          name != null && [" (", userText(text(name)), ")"],
          " is in community ",
          linkTo(community),
          confidence != null && ` with confidence ${fixed(confidence, 2)}`,
        ),
      );
    },
    "Searching…",
  );
  function onsubmit(event) {
    event.preventDefault();
    load(input.value);
  }
  const controls = [ui.field("Find a vertex", input), h("button", {}, "Find")];
  return ui.card(null, h("form", { role: "search", class: "row bottom", onsubmit }, controls), answer, more);
}

/** Offer every community that a vertex belongs to. It waits to be opened, since a worker must compute it. */
function memberships({ route, level, signal }, id, linkTo) {
  const list = h("div");
  const columns = [
    ["Community", (row) => [linkTo(row.community), row.side && h("small", {}, ` as a ${row.side}`)]],
    ["Share of its ties", (row) => percent(row.share), "number"],
  ];
  const table = `${route}/tables/${nameAt(level, "memberships")}`;
  const load = ui.loader(list, () => ui.pagedTable({ route: table, query: { id }, columns, signal }));
  const ontoggle = (event) => event.target.open && load();
  return h("details", { ontoggle }, h("summary", {}, "Every community that it belongs to"), list);
}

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

function communities({ job, contents, route, level, goTo, signal }, linkTo, { aligned, parent }) {
  const list = h("div");
  const bipartite = job.summary.modularity_form === "bipartite";
  const orders = { ...ORDERS, ...(bipartite && SIDE_ORDERS) };
  const sides = [
    ["Rows", (row) => number(row.row_vertices), "number"],
    ["Columns", (row) => number(row.column_vertices), "number"],
  ];
  const columns = [
    ["Community", (row) => linkTo(row.community)],
    ...(level > 1 ? [["Part of", (row) => parentLink(row.parent, level, goTo)]] : []),
    ...(aligned ? [["Stable id", (row) => row.stable_id]] : []),
    ["Most central", described.centralNames],
    ...(contents.attributes.some((name) => name !== "name") ? [["Set apart by", described.setApart]] : []),
    ["Size", (row) => number(row.size), "number"],
    ...(bipartite ? sides : []),
    ["Density", (row) => number(row.density), "number"],
    ["Internal weight", (row) => number(row.internal_weight), "number"],
    ["Cut", (row) => number(row.cut), "number"],
    ["Conductance", (row) => fixed(row.conductance, 3), "number"],
    ["Share of Q", (row) => percent(row.modularity_share), "number"],
  ];
  const nothing = ui.empty("No community is within these bounds", "Widen them to see some.");
  const bound = (step) => h("input", { type: "number", step, placeholder: "any", oninput: () => load() });
  const bounds = [
    ["min_size", "Least size", bound(1)],
    ["max_size", "Greatest size", bound(1)],
    ["min_density", "Least density", bound("any")],
  ];
  if (bipartite) {
    bounds.push(["min_row_vertices", "Least rows", bound(1)]);
    bounds.push(["min_column_vertices", "Least columns", bound(1)]);
  }
  const load = ui.loader(list, () => {
    const query = {
      ...orders[order.value],
      level,
      parent: within.value,
      ...Object.fromEntries(bounds.map(([name, , input]) => [name, input.value])),
      explain: true,
      page_size: 15,
    };
    return ui.pagedTable({ route: `${route}/communities`, query, columns, nothing, signal });
  });
  const order = ui.select(Object.keys(orders), "Largest", load);
  const within = h("input", { type: "number", min: 0, placeholder: "any", value: parent, oninput: load });
  load();
  const controls = [
    h("h2", { class: "grow" }, "Communities"),
    ui.field("Order", order),
    bounds.map(([, label, input]) => ui.field(label, input)),
    level > 1 && ui.field("Part of", within),
  ];
  return ui.card(null, h("div", { class: "row controls" }, controls), list);
}

function parentLink(community, level, goTo) {
  const onclick = () => goTo(level - 1, { community });
  const label = `Community ${community} of level ${level - 1}`;
  return h("button", { class: "plain", "aria-label": label, onclick }, community);
}

function member({ vertex, side, name }) {
  return [userText(vertex), side && h("small", {}, ` ${side}`), name != null && h("div", {}, userText(name))];
}

async function communityDetail({ job, contents, route, level, levels, goTo, signal }, community, linkTo) {
  const own = `${route}/communities/${community}`;
  const hasConfidence = level === 1 && contents.columns.includes("confidence");
  const columns = [
    ["Member", member],
    ["Weight within", (row) => number(row.internal_degree), "number"],
    ["In all", (row) => number(row.degree), "number"],
    ...(hasConfidence ? [["Confidence", (row) => fixed(row.confidence, 2), "number"]] : []),
  ];
  const memberTable = (column) =>
    ui.pagedTable({
      route: own,
      query: { level, column, page_size: 10 },
      columns: column ? [...columns, described.attributeColumn(column)] : columns,
      items: (page) => page.members,
      signal,
    });
  const members = h("div");
  const [figures, firstMembers, links] = await Promise.all([
    get(own, { level, page_size: 1, explain: true }, signal),
    memberTable(),
    get(`${route}/links`, { community, level, page_size: 6 }, signal),
  ]);
  const linkColumns = [
    ["From", (row) => linkTo(row.source)],
    ["To", (row) => linkTo(row.target)],
    ["Edges", (row) => number(row.edges), "number"],
    ["Weight", (row) => number(row.weight), "number"],
  ];
  async function clusterFurther() {
    const graph = await post(withQuery(`${own}/subgraph`, { level }), {});
    location.hash = path`#/?graph=${graph.id}`;
  }
  const about = [
    counted(figures.size, "vertex", "vertices"),
    ...(figures.row_vertices == null ? [] : [counted(figures.row_vertices, "row", "rows")]),
    ...(figures.column_vertices == null ? [] : [counted(figures.column_vertices, "column", "columns")]),
    `density ${number(figures.density)}`,
    `conductance ${fixed(figures.conductance, 3)}`,
    ...(figures.stable_id == null ? [] : [`stable id ${figures.stable_id}`]),
  ];
  return [
    h("h2", {}, ui.swatch(community), `Community ${community}`),
    ui.muted(about.join(" · ")),
    level > 1 &&
      h("p", {}, "Part of community", parentLink(figures.parent, level, goTo), `of level ${level - 1}`),
    level < levels && ui.button("List its parts", () => goTo(level + 1, { parent: community })),
    job.schedule &&
      figures.stable_id != null &&
      h("a", { href: timelineAddress(job.schedule, figures.stable_id, level) }, "Follow it from run to run"),
    described.explanation(figures),
    described.attributeChooser(contents.attributes, ui.loader(members, memberTable)),
    fill(members, firstMembers),
    h("h3", {}, "Heaviest links"),
    links.items.length ? ui.table(linkColumns, links.items) : ui.muted("No edge leaves this community."),
    ui.button("Cluster it further", clusterFurther),
  ];
}
