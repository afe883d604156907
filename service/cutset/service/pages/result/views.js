// The tabs of the large card: the interactive map, and the pictures that the service draws.

import { get } from "../api.js";
import { fill, fixed, h, heading, newId, number } from "../dom.js";
import * as ui from "../widgets.js";
import { resultMap } from "./map/map.js";
import { figure } from "./tables.js";

const EXPLORE = "explore";

/** Return the `card` and its `map`. A picture is drawn only when its tab is opened. */
export function views(result) {
  const { place, route, signal } = result;
  const map = resultMap(result);
  const picture = h("div", { class: "picture" });
  const panel = h("div", { role: "tabpanel", id: newId() }, map.element, picture);
  const strip = h("div", { role: "tablist", "aria-label": "Views", onkeydown });
  const drawn = new Map();
  const loadPicture = ui.loader(
    picture,
    async (plot) => {
      const key = JSON.stringify([plot.kind, result.scope]);
      return drawn.get(key) ?? drawn.set(key, await draw(result, plot)).get(key);
    },
    "Drawing…",
  );
  let plots = [{ kind: EXPLORE }];

  function open({ tab }) {
    const chosen = plots.find(({ kind }) => kind === tab) ?? plots[0];
    plots.forEach((plot, own) => {
      const button = strip.children[own];
      button.ariaSelected = plot === chosen;
      button.tabIndex = plot === chosen ? 0 : -1;
      if (plot === chosen) panel.setAttribute("aria-labelledby", button.id);
    });
    picture.hidden = chosen.kind === EXPLORE;
    map.element.hidden = !picture.hidden;
    if (!picture.hidden) loadPicture(chosen);
  }

  function showTabs() {
    const tab = ({ kind }) => {
      const onclick = () => place.note({ tab: kind === EXPLORE ? null : kind });
      return h("button", { role: "tab", id: newId(), "aria-controls": panel.id, onclick }, heading(kind));
    };
    fill(strip, plots.map(tab));
    open(place.now);
  }

  function onkeydown(event) {
    const tabs = [...strip.children];
    const own = tabs.indexOf(event.target);
    const next = { ArrowLeft: own - 1, ArrowRight: own + 1, Home: 0, End: -1 }[event.key];
    if (next == null || event.altKey) return;
    event.preventDefault();
    tabs.at(next % tabs.length).focus();
    document.activeElement.click();
  }
  showTabs();
  place.watch(["tab", "k"], open);
  place.watch(["level"], async ({ level }) => {
    // Whatever keeps this list away also stops the map, which says why.
    const { items } = await get(`${route}/plots`, { level }, signal).catch(() => ({ items: [] }));
    if (level !== place.now.level) return;
    plots = [plots[0], ...items];
    showTabs();
  });
  return { card: h("section", { class: "card views" }, strip, panel), map };
}

function draw(result, { kind, description }) {
  const { route, scope, signal } = result;
  return Promise.all([
    ui.picture(`${route}/plots/${kind}`, description, signal, scope),
    kind === "scales" && scales(result),
  ]);
}

/** Return the table of the resolutions that `auto` tried. */
function scales({ route, signal }) {
  const columns = [
    [
      "Resolution",
      (row) => [number(row.resolution), row.chosen && [" ", h("span", { class: "badge ready" }, "chosen")]],
    ],
    figure("Communities", "communities"),
    ["Modularity", (row) => fixed(row.modularity), "number"],
    ["Evidence", (row) => number(row.evidence && Math.round(row.evidence)), "number"],
    ["Stability", (row) => fixed(row.stability, 2), "number"],
  ];
  return ui.pagedTable({ route: `${route}/tables/scales`, columns, signal });
}
