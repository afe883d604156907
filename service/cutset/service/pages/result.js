// Exploring a result: its pictures, its communities and their members, and the search for a vertex.

import { get, path, post, withQuery } from "./api.js";
import { changeReport, timelineAddress } from "./change-over-time.js";
import { counted, fill, fixed, h, heading, newId, number, percent, userText } from "./dom.js";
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
      const column = level === 1 && contents.columns.includes("confidence") ? "confidence" : null;
      const { items } = await get(`${route}/vertices`, { id, level, column, skip_unknown: true }, signal);
      fill(more, items.length > 0 && memberships({ route, level, signal }, id, linkTo));
      if (!items.length) {
        const advice = ". An id must match exactly, in case and spaces too.";
        const asked = h("strong", {}, userText(id));
        return h("p", { class: "notice warning" }, "There is no vertex ", asked, advice);
      }
      openCommunity(items[0].community);
      return items.map(({ vertex, side, community, confidence }) =>
        h(
          "p",
          { class: "notice" },
          side && `The ${side} `,
          h("strong", {}, userText(vertex)),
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
  "Most internal weight": { sort: "internal_weight" },
  "Largest cut": { sort: "cut" },
  "Lowest conductance": { sort: "conductance", order: "ascending" },
  "Highest conductance": { sort: "conductance" },
  "Largest share of Q": { sort: "modularity_share" },
};

function communities({ route, level, goTo, signal }, linkTo, { aligned, parent }) {
  const list = h("div");
  const columns = [
    ["Community", (row) => linkTo(row.community)],
    ...(level > 1 ? [["Part of", (row) => parentLink(row.parent, level, goTo)]] : []),
    ...(aligned ? [["Stable id", (row) => row.stable_id]] : []),
    ["Most central", (row) => userText(row.central)],
    ["Size", (row) => number(row.size), "number"],
    ["Internal weight", (row) => number(row.internal_weight), "number"],
    ["Cut", (row) => number(row.cut), "number"],
    ["Conductance", (row) => fixed(row.conductance, 3), "number"],
    ["Share of Q", (row) => percent(row.modularity_share), "number"],
  ];
  const nothing = ui.empty(
    level > 1 ? "No such community is that large" : "No community is that large",
    "Lower the least size to see some.",
  );
  const load = ui.loader(list, () => {
    const query = {
      ...ORDERS[order.value],
      level,
      parent: within.value,
      min_size: least.value,
      page_size: 15,
    };
    return ui.pagedTable({ route: `${route}/communities`, query, columns, nothing, signal });
  });
  const order = ui.select(Object.keys(ORDERS), "Largest", load);
  const least = h("input", { type: "number", min: 1, placeholder: 1, oninput: load });
  const within = h("input", { type: "number", min: 0, placeholder: "any", value: parent, oninput: load });
  load();
  const controls = [
    h("h2", { class: "grow" }, "Communities"),
    ui.field("Order", order),
    ui.field("Least size", least),
    level > 1 && ui.field("Part of", within),
  ];
  return ui.card(null, h("div", { class: "row controls" }, controls), list);
}

function parentLink(community, level, goTo) {
  const onclick = () => goTo(level - 1, { community });
  const label = `Community ${community} of level ${level - 1}`;
  return h("button", { class: "plain", "aria-label": label, onclick }, community);
}

async function communityDetail({ job, contents, route, level, levels, goTo, signal }, community, linkTo) {
  const own = `${route}/communities/${community}`;
  const hasConfidence = level === 1 && contents.columns.includes("confidence");
  const columns = [
    ["Member", (row) => [userText(row.vertex), row.side && h("small", {}, ` ${row.side}`)]],
    ["Weight within", (row) => number(row.internal_degree), "number"],
    ["In all", (row) => number(row.degree), "number"],
    ...(hasConfidence ? [["Confidence", (row) => fixed(row.confidence, 2), "number"]] : []),
  ];
  const query = { level, page_size: 10 };
  const [figures, members, links] = await Promise.all([
    get(own, { level, page_size: 1 }, signal),
    ui.pagedTable({ route: own, query, columns, items: (page) => page.members, signal }),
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
    members,
    h("h3", {}, "Heaviest links"),
    links.items.length ? ui.table(linkColumns, links.items) : ui.muted("No edge leaves this community."),
    ui.button("Cluster it further", clusterFurther),
  ];
}
