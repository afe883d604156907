// Exploring a result: its pictures, its communities and their members, and the search for a vertex.

import { get, path, post } from "./api.js";
import { changeReport, timelineAddress } from "./change-over-time.js";
import { counted, fixed, h, heading, newId, number, percent, userText } from "./dom.js";
import * as ui from "./widgets.js";

export async function resultView(job, contents, signal) {
  const route = path`jobs/${job.id}/result`;
  const detail = h("section", { class: "card", tabindex: -1, "aria-label": "The chosen community" });
  const load = ui.loader(detail, (community) => communityDetail(job, route, community, linkTo, signal));
  const open = (community) => load(community).then(() => detail.focus());

  /** Return a button that opens a community. */
  function linkTo(community) {
    const onclick = () => open(community);
    const properties = { class: "plain", "aria-label": `Community ${community}`, onclick };
    return h("button", properties, ui.swatch(community), community);
  }
  const plots = await get(`${route}/plots`, {}, signal);
  load(0);
  const { alignment } = job.summary;
  // A schedule's first run is aligned to nothing, and all of it is new.
  const changes =
    alignment?.kept + alignment?.moved + alignment?.removed > 0 && changeReport(job, route, open, signal);
  return h(
    "div",
    { class: "columns" },
    h("div", {}, plotTabs(job, route, plots.items, signal), changes, communities(job, route, linkTo, signal)),
    h("div", {}, search(route, contents, linkTo, load, signal), detail),
  );
}

function plotTabs(job, route, plots, signal) {
  const panel = h("div", { role: "tabpanel", class: "picture", id: newId() });
  const draw = ({ kind, description }) =>
    ui.picture(`${route}/plots/${kind}`, description, `${job.id}-${kind}`, signal);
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

function search(route, contents, linkTo, openCommunity, signal) {
  const answer = h("div", { role: "status" });
  const input = h("input", { type: "search", required: true, autocomplete: "off", spellcheck: "false" });
  const load = ui.loader(
    answer,
    async (id) => {
      const column = contents.columns.includes("confidence") ? "confidence" : null;
      const { items } = await get(`${route}/vertices`, { id, column, skip_unknown: true }, signal);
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
  return ui.card(null, h("form", { role: "search", class: "row bottom", onsubmit }, controls), answer);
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

function communities(job, route, linkTo, signal) {
  const list = h("div");
  const columns = [
    ["Community", (row) => linkTo(row.community)],
    ...(job.summary.alignment ? [["Stable id", (row) => row.stable_id]] : []),
    ["Most central", (row) => userText(row.central)],
    ["Size", (row) => number(row.size), "number"],
    ["Internal weight", (row) => number(row.internal_weight), "number"],
    ["Cut", (row) => number(row.cut), "number"],
    ["Conductance", (row) => fixed(row.conductance, 3), "number"],
    ["Share of Q", (row) => percent(row.modularity_share), "number"],
  ];
  const nothing = ui.empty("No community is that large", "Lower the least size to see some.");
  const load = ui.loader(list, () => {
    const query = { ...ORDERS[order.value], min_size: least.value, page_size: 15 };
    return ui.pagedTable({ route: `${route}/communities`, query, columns, nothing, signal });
  });
  const order = ui.select(Object.keys(ORDERS), "Largest", load);
  const least = h("input", { type: "number", min: 1, placeholder: 1, oninput: load });
  load();
  const controls = [
    h("h2", { class: "grow" }, "Communities"),
    ui.field("Order", order),
    ui.field("Least size", least),
  ];
  return ui.card(null, h("div", { class: "row controls" }, controls), list);
}

async function communityDetail(job, route, community, linkTo, signal) {
  const own = `${route}/communities/${community}`;
  const columns = [
    ["Member", (row) => [userText(row.vertex), row.side && h("small", {}, ` ${row.side}`)]],
    ["Weight within", (row) => number(row.internal_degree), "number"],
    ["In all", (row) => number(row.degree), "number"],
  ];
  const [figures, members, links] = await Promise.all([
    get(own, { page_size: 1 }, signal),
    ui.pagedTable({ route: own, query: { page_size: 10 }, columns, items: (page) => page.members, signal }),
    get(`${route}/links`, { community, page_size: 6 }, signal),
  ]);
  const linkColumns = [
    ["From", (row) => linkTo(row.source)],
    ["To", (row) => linkTo(row.target)],
    ["Edges", (row) => number(row.edges), "number"],
    ["Weight", (row) => number(row.weight), "number"],
  ];
  async function clusterFurther() {
    const graph = await post(`${own}/subgraph`, {});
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
    job.schedule &&
      figures.stable_id != null &&
      h("a", { href: timelineAddress(job.schedule, figures.stable_id) }, "Follow it from run to run"),
    members,
    h("h3", {}, "Heaviest links"),
    links.items.length ? ui.table(linkColumns, links.items) : ui.muted("No edge leaves this community."),
    ui.button("Cluster it further", clusterFurther),
  ];
}
