// The scene of one vertex. It is in the middle, with its neighbours around it in a bubble for each community.

import { counted, number } from "../../dom.js";
import { vertexMark } from "../names.js";
import { communityDisc, shownOf, vertexDisc } from "./discs.js";
import { clamp } from "./svg.js";

const MAX_BUBBLES = 12;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** Lengths are in units of about the distance between two neighbours in a bubble. */
const BUBBLE_GAP = 0.9;
const CLEAR_MIDDLE = 2.2;

/** Return the distinct neighbours of a page of edges. Arcs in both directions make one. */
function distinctNeighbours(edges, centre) {
  const others = edges.filter((edge) => vertexMark(edge) !== vertexMark(centre));
  const describe = ({ direction, weight }) =>
    `${{ out: "An arc to it", in: "An arc from it" }[direction] ?? "An edge"} of weight ${number(weight)}`;
  return [...Map.groupBy(others, vertexMark).values()].map((own) => ({
    ...vertexDisc(own[0], own.map(describe)),
    weight: own.reduce((sum, { weight }) => sum + weight, 0),
  }));
}

/** Return the centres of circles in a ring. Each has a share of the turn that suits its size. */
function ring(radii, aspect) {
  const around = radii.reduce((sum, radius) => sum + radius + BUBBLE_GAP, 0);
  const stretch = clamp(Math.max(aspect, 1 / aspect), 1, 1.4);
  let angle = Math.PI;
  return radii.map((radius, place) => {
    const half = (Math.PI * (radius + BUBBLE_GAP)) / around;
    const own = (angle += place ? half : 0);
    angle += half;
    const distance = Math.max(
      radius + CLEAR_MIDDLE,
      (radius + BUBBLE_GAP) / Math.sin(Math.min(half, Math.PI / 2)),
    );
    const [along, across] = [distance * Math.cos(own) * stretch, distance * Math.sin(own)];
    return aspect >= 1 ? { x: along, y: across } : { x: across, y: along };
  });
}

export function neighbourScene({ vertex, items, communities, total }, level, aspect) {
  const rows = communities.slice(0, MAX_BUBBLES);
  const drawn = items.filter((edge) => rows.some(({ community }) => community === edge.community));
  const neighbours = distinctNeighbours(drawn, vertex);
  const groups = rows.map((row) => neighbours.filter(({ community }) => community === row.community));
  const radii = groups.map(({ length }) => 0.8 + Math.sqrt(length));
  const bubbles = ring(radii, aspect).map((centre, place) => {
    const [row, edges] = [rows[place], counted(rows[place].edges, "edge", "edges")];
    const disc = communityDisc(row, level, [`${edges} of weight ${number(row.weight)}`]);
    return { ...disc, ...centre, radius: radii[place], kind: "bubble", label: disc.title, detail: edges };
  });
  const greatest = Math.max(...neighbours.map(({ degree }) => Math.abs(degree))) || 1;
  // Within a bubble they stand as the seeds of a sunflower do, with the heaviest in the middle.
  const placed = groups.flatMap((members, place) =>
    members.map((member, rank) => {
      const [out, turn] = [members.length > 1 ? Math.sqrt(rank + 0.5) : 0, rank * GOLDEN_ANGLE + 1];
      const radius = 0.16 + 0.28 * Math.sqrt(Math.abs(member.degree) / greatest);
      return {
        ...member,
        rank,
        x: bubbles[place].x + out * Math.cos(turn),
        y: bubbles[place].y + out * Math.sin(turn),
        radius,
      };
    }),
  );
  // Names are written in this order, so every bubble gets some.
  placed.sort((one, other) => one.rank - other.rank);
  const advice = "Its neighbours are grouped by community. Click one to go on.";
  return {
    discs: [{ ...vertexDisc(vertex), x: 0, y: 0, radius: 0.6, central: true }, ...placed, ...bubbles],
    lines: placed.map(({ weight }, place) => ({ source: 0, target: place + 1, weight })),
    least: 5,
    caption: total ? `${shownOf(drawn.length, total, "heaviest", "edges")} ${advice}` : "It has no edges.",
  };
}
