// What the map knows of one community or vertex: its `label`, the `title` and `facts` of its tooltip, its
// `mark`, and `goTo`, the place that it opens.

import { counted, fixed, number } from "../../dom.js";
import { communityMark, isNumber, nameOf, vertexMark } from "../names.js";
import { atCommunity, atVertex } from "../place.js";

const LOW_CONFIDENCE = 0.7;

export function communityDisc(row, level, facts = []) {
  const [name] = row.central_names;
  const numbered = `#${row.community}`;
  return {
    ...row,
    kind: "community",
    label: isNumber(name) ? numbered : name,
    detail: isNumber(name) ? number(row.size) : `${numbered} · ${number(row.size)}`,
    title: `Community ${row.community}`,
    facts: [
      ...(row.size == null ? [] : [counted(row.size, "vertex", "vertices")]),
      `Most central: ${row.central_names.join(", ")}`,
      ...facts,
    ],
    mark: communityMark(row.community, level),
    goTo: atCommunity(row.community),
  };
}

export function vertexDisc(row, facts = []) {
  return {
    ...row,
    kind: "vertex",
    label: nameOf(row),
    title: nameOf(row),
    unsure: row.confidence < LOW_CONFIDENCE,
    facts: [
      nameOf(row) !== String(row.vertex) && `Id ${row.vertex}`,
      `${row.side ? `A ${row.side} in` : "In"} community ${row.community}`,
      ...facts,
      `Degree ${number(row.degree)}, with ${number(row.internal_degree)} in its community`,
      row.confidence != null && `Confidence ${fixed(row.confidence, 2)}`,
    ].filter(Boolean),
    mark: vertexMark(row),
    goTo: atVertex(row),
  };
}

/** Return the sentence of a caption that says how much is left out, if anything is. */
export const shownOf = (shown, total, which, many) =>
  shown < total ? `The ${number(shown)} ${which} of ${number(total)} ${many}.` : "";
