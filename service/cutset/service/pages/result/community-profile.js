// The panel beside the map: one community's profile, or with none chosen the largest ones.

import { path, post, withQuery } from "../api.js";
import { timelineAddress } from "../change-over-time.js";
import { counted, fill, fixed, h, number, percent } from "../dom.js";
import * as ui from "../widgets.js";
import { attributeChooser, attributeColumn, explanation, otherAttributes } from "./explanations.js";
import { communityLink, swatch, withShortNames } from "./names.js";
import { atCommunity } from "./place.js";
import { confidenceColumns, figure, linkColumns, namedCommunity, vertexColumn } from "./tables.js";

const LISTED_COMMUNITIES = 12;

/** Return the first communities of a map as a table, which serves as its legend. */
function legend(result, { items, total }, level) {
  const columns = [namedCommunity(result, "Community", level), figure("Size", "size")];
  const others = total - LISTED_COMMUNITIES;
  return [
    ui.table(columns, withShortNames(items.slice(0, LISTED_COMMUNITIES))),
    others > 0 && ui.muted(`And ${counted(others, "smaller one", "smaller ones")}.`),
  ];
}

export async function largestCommunities(result) {
  const advice = ui.muted(
    "Each goes by its most central member. Choose one, here or on the map, to open it.",
  );
  return [h("h2", {}, "At a glance"), advice, legend(result, await result.ask("map"))];
}

export async function communityProfile(result, community) {
  const { job, contents, place } = result;
  const { level, k } = result.scope;
  const members = h("div");
  const nothing = ui.muted("No edge leaves this community.");
  const attribute = otherAttributes(contents).find((name) => name === place.now.attribute);
  const [figures, parts, firstMembers, links] = await Promise.all([
    result.figuresOf(community),
    result.partsOf(community),
    memberTable(result, community, attribute),
    result.pagedTable("links", { community, page_size: 6 }, { columns: linkColumns(result), nothing }),
  ]);
  const loadMembers = ui.loader(members, (column) => memberTable(result, community, column));

  function showAttribute(column) {
    place.note({ attribute: column });
    loadMembers(column);
  }

  function listParts() {
    place.go({ ...atCommunity(null, level + 1), parent: community, list: null });
    document.querySelector(".result .bounds").scrollIntoView();
  }

  async function clusterFurther() {
    const graph = await post(withQuery(`${result.route}/communities/${community}/subgraph`, { level }), {});
    location.hash = path`#/?graph=${graph.id}`;
  }
  const about = [
    `${counted(figures.size, "vertex", "vertices")} (${percent(figures.size / job.summary.vertices)})`,
    figures.row_vertices != null && counted(figures.row_vertices, "row", "rows"),
    figures.column_vertices != null && counted(figures.column_vertices, "column", "columns"),
    `density ${number(figures.density)}`,
    `conductance ${fixed(figures.conductance, 3)}`,
    figures.stable_id != null && `stable id ${figures.stable_id}`,
  ];
  const weights = {
    "Weight within": number(figures.internal_weight),
    Cut: number(figures.cut),
    "Share of Q": percent(figures.modularity_share),
  };
  return [
    h("h2", {}, swatch(community), `Community ${community}`),
    ui.muted(about.filter(Boolean).join(" · ")),
    ui.facts(weights, "facts small"),
    level > 1 &&
      h(
        "p",
        {},
        "Part of community",
        communityLink(result, figures.parent, level - 1),
        `of level ${level - 1}`,
      ),
    job.schedule &&
      figures.stable_id != null &&
      h(
        "a",
        { href: timelineAddress(job.schedule, figures.stable_id, level, job.group) },
        "Follow it from run to run",
      ),
    explanation(figures),
    parts && [h("h3", {}, "Parts"), legend(result, parts, level + 1), ui.button("List its parts", listParts)],
    h("h3", {}, "Members"),
    attributeChooser(contents, attribute, showAttribute),
    fill(members, firstMembers),
    h("h3", {}, counted(figures.links, "link", "links")),
    h("div", {}, links),
    k == null && ui.writes(ui.button("Cluster it further", clusterFurther)),
  ];
}

function memberTable(result, community, column) {
  const columns = [
    vertexColumn(result, "Member"),
    figure("Weight within", "internal_degree"),
    figure("In all", "degree"),
    ...(column ? [attributeColumn(column)] : confidenceColumns(result)),
  ];
  const items = (page) => withShortNames(page.members.map((member) => ({ ...member, community })));
  return result.pagedTable(`communities/${community}`, { column, page_size: 10 }, { columns, items });
}
