// What the map shows at each place in a result: communities, one community's members, or a vertex's neighbours.
//
// A scene has `discs`, each with a centre and a radius, `lines` between them, a `caption`, and the `outline` of
// any community that is open. It takes a bounded request or two, and is arranged for a view that is `aspect`
// times as wide as it is tall.

import { number } from "../../dom.js";
import { atCommunity } from "../place.js";
import { communityDisc, shownOf, vertexDisc } from "./discs.js";
import { neighbourScene } from "./neighbour-scene.js";
import { clamp } from "./svg.js";

const LARGEST_VERTEX = 0.06;
const LARGEST_COMMUNITY = 0.36;
const MAX_STRETCH = 1.7;

/** Fetch what a place shows, and return the function that arranges it for an `aspect`. */
export async function fetchScene(result, { level, community, vertex, side, show }) {
  if (vertex != null) {
    const answer = await result.ask("neighbours", { id: vertex, side });
    return (aspect) => neighbourScene(answer, level, aspect);
  }
  const parts = community != null && show !== "members" && (await result.partsOf(community));
  if (parts) return (aspect) => partScene(parts, community, level + 1, aspect);
  const map = await result.ask(community == null ? "map" : `communities/${community}/map`);
  return (aspect) =>
    community == null ? communityScene(map, level, aspect) : memberScene(map, community, level, aspect);
}

const reach = (discs, axis) => Math.max(...discs.map((disc) => Math.abs(disc[axis]) + disc.radius));

/** Turn and stretch a layout, which comes wider than tall, to suit the view. No disc is above `largest`. */
function fitted(items, aspect, largest) {
  const stretch = clamp(
    (Math.max(aspect, 1 / aspect) * reach(items, "y")) / reach(items, "x"),
    1,
    MAX_STRETCH,
  );
  const shrink = Math.min(largest / Math.max(...items.map(({ radius }) => radius)), 1);
  return items.map(({ x, y, radius, ...item }) => ({
    ...item,
    ...(aspect >= 1 ? { x: x * stretch, y } : { x: y, y: x * stretch }),
    radius: radius * shrink,
  }));
}

/** Return the two half-axes of an ellipse around the discs of a community that is open. */
function outlineOf(discs, community) {
  const wide = Math.sqrt(clamp(reach(discs, "x") / reach(discs, "y"), 0.6, 1.7));
  const needs = discs.map(
    ({ x, y, radius }) => Math.hypot(x / wide, y * wide) + radius * Math.max(wide, 1 / wide),
  );
  const size = Math.max(...needs, 0.5) + 0.05;
  return { community, x: size * wide, y: size / wide };
}

function communityScene({ items, lines, total }, level, aspect, many = "communities") {
  const advice = "Area shows size, and lines the heaviest links. Click one to open it.";
  return {
    discs: fitted(items, aspect, LARGEST_COMMUNITY).map((row) => communityDisc(row, level)),
    lines,
    caption: `${shownOf(items.length, total, "largest", many)} ${advice}`,
  };
}

function partScene(map, parent, level, aspect) {
  const scene = communityScene(map, level, aspect, "parts");
  for (const disc of scene.discs) disc.goTo = atCommunity(disc.community, level);
  return { ...scene, outline: outlineOf(scene.discs, parent) };
}

function memberScene({ items, lines, total, linked }, community, level, aspect) {
  const members = fitted(items, aspect ** 0.75, LARGEST_VERTEX).map((row) =>
    vertexDisc({ ...row, community }),
  );
  const outline = outlineOf(members, community);
  const size = Math.max(outline.x, outline.y);
  // The linked communities stand toward the corners of the view, where the ellipse leaves room.
  const around = linked.map((row, place) => {
    const turn = place < 4 ? 0.62 : 0.98;
    const [right, down] = [
      [-1, -1],
      [1, -1],
      [-1, 1],
      [1, 1],
    ][place % 4];
    const at = (beyond) => ({
      x: right * (outline.x + beyond) * Math.cos(turn),
      y: down * (outline.y + beyond) * Math.sin(turn),
    });
    const share = clamp(Math.abs(row.weight / linked[0].weight) || 0, 0, 1);
    const disc = communityDisc(row, level, [`Linked by a weight of ${number(row.weight)}`]);
    return {
      ...disc,
      ...at((place < 4 ? 0.22 : 0.14) * size),
      radius: size * (0.035 + 0.035 * Math.sqrt(share)),
      tether: at(0),
    };
  });
  const unsure = members.some((member) => member.unsure) ? " Pale ones have a low confidence." : "";
  const shown = shownOf(items.length, total, "most central", "members");
  return {
    discs: [...members, ...around],
    lines,
    outline,
    caption: `${shown}${unsure} Click a member to see its neighbours.`,
  };
}
