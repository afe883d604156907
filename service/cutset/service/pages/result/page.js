// Exploring a result: puts its figures, its map, its tables and the chosen community or vertex together.

import { changeReport } from "../change-over-time.js";
import { counted, duration, fill, fixed, h, number } from "../dom.js";
import * as ui from "../widgets.js";
import { communityList } from "./community-list.js";
import { communityProfile, largestCommunities } from "./community-profile.js";
import { cutChooser, summaryOfCut } from "./dendrogram.js";
import { communityMark, vertexMark } from "./names.js";
import { atCommunity } from "./place.js";
import { INDEXING } from "./result.js";
import { searchForm } from "./search.js";
import { vertexProfile } from "./vertex-profile.js";
import { views } from "./views.js";

export function resultView(result) {
  const { place } = result;
  const chosen = h("section", { class: "card chosen", tabindex: -1, "aria-label": "The chosen community" });
  const loadChosen = ui.loader(chosen, (now) => chosenPanel(result, now), INDEXING);
  const tabs = views(result);
  const controls = h(
    "div",
    { class: "toolbar" },
    searchForm(result),
    levelChooser(result),
    cutChooser(result),
  );
  const explorer = h("div", { class: "explorer" }, controls, tabs.card, chosen);
  result.reveal = () => {
    explorer.scrollIntoView({ block: explorer.offsetHeight < innerHeight ? "nearest" : "start" });
    chosen.focus({ preventScroll: true });
  };
  const [figures, changes] = [h("div"), h("div")];
  const loadFigures = ui.loader(figures, () => mainFigures(result));
  place.watch(["level", "k"], loadFigures);
  place.watch(["level", "k", "community", "vertex", "side"], async (now) => {
    await loadChosen(now);
    chosen.scrollTop = 0;
  });
  place.watch(["level", "k"], () => fill(changes, changesAt(result)));
  const page = h("div", { class: "result" }, figures, explorer, changes, communityList(result));
  linkMarks(page, place, tabs.map);
  return page;
}

async function chosenPanel(result, { community, vertex, side }) {
  if (community == null && vertex == null) return largestCommunities(result);
  return Promise.all([
    vertex != null && vertexProfile(result, vertex, side),
    community != null && communityProfile(result, community),
  ]);
}

async function mainFigures(result) {
  const { level, k } = result.scope;
  const summary = k == null ? result.job.summary : await summaryOfCut(result);
  // Of a lower level, the summary has only the number of communities.
  const top = (name) => (level > 1 ? `${name} at level 1` : name);
  const figures = {
    Communities: number(level > 1 ? result.levelCounts[level - 1] : summary.communities),
    [top("Resolution")]: summary.details.resolution != null ? number(summary.details.resolution) : null,
    [top(summary.signed ? "Signed modularity" : "Modularity")]: fixed(summary.modularity),
    ...(summary.objective !== "modularity" && {
      [top(`Quality (${summary.objective})`)]: number(summary.quality),
    }),
    [top("Cut")]: number(summary.cut),
    Vertices: number(summary.vertices),
    Edges: number(summary.edges),
    Time: duration(Object.values(summary.timings).reduce((sum, seconds) => sum + seconds, 0)),
  };
  return ui.facts(figures, "figures");
}

function levelChooser(result) {
  const options = result.levelCounts.map((count, above) => [
    above + 1,
    `${above + 1}: ${counted(count, "community", "communities")}`,
  ]);
  const menu = ui.select(options, 1, (level) => result.rescope({ level: Number(level) }));
  result.place.watch(["level"], ({ level }) => (menu.value = level));
  return options.length > 1 && h("div", { class: "row controls" }, ui.field("Level", menu));
}

function changesAt(result) {
  const { job, route, signal, scope, place } = result;
  const alignment = [job.summary.alignment, ...job.summary.level_alignments][scope.level - 1];
  // A schedule's first run is aligned to nothing, and all of it is new.
  if (scope.k != null || !(alignment?.kept + alignment?.moved + alignment?.removed > 0)) return null;
  function open(community) {
    place.go(atCommunity(community));
    result.reveal();
  }
  const named = result.contents.attributes.includes("name");
  return changeReport({ job, route, level: scope.level, named, signal }, alignment, open);
}

/** Light up a community or a vertex everywhere while it is pointed at, and mark the rows of the chosen one. */
function linkMarks(page, place, map) {
  function mark(name, marks) {
    for (const element of page.querySelectorAll("[data-mark]")) {
      element.classList.toggle(name, marks.includes(element.dataset.mark));
    }
  }
  let lit;
  function light({ target }) {
    const marked = target.closest("[data-mark]") ?? target.closest("tr")?.querySelector("[data-mark]");
    if (lit === (lit = marked?.dataset.mark)) return;
    mark("lit", [lit]);
    map.light(lit);
  }
  for (const type of ["pointerover", "focusin", "pointerleave"]) page.addEventListener(type, light);
  const markChosen = ({ community, level, ...rest }) =>
    mark("current", [communityMark(community, level), rest.vertex != null && vertexMark(rest)]);
  place.watch(["level", "community", "vertex", "side"], markChosen);
  new MutationObserver(() => markChosen(place.now)).observe(page, { childList: true, subtree: true });
}
