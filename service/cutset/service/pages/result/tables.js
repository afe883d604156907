// Columns that several of a result's tables have.

import { fixed, h, number } from "../dom.js";
import { centralNames, communityLink, isNumber, vertexLink } from "./names.js";

export const figure = (label, name) => [label, (row) => number(row[name]), "number"];

export const vertexColumn = (result, label) => [label, (row) => vertexLink(result, row), "name"];

export const confidenceColumns = (result) =>
  result.hasConfidence ? [["Confidence", (row) => fixed(row.confidence, 2), "number"]] : [];

/** A community's number, and beside it the name of its most central member. */
export const namedCommunity = (result, label, level) => [
  label,
  (row) => [
    communityLink(result, row.community, level),
    isNumber(row.central_names[0]) && h("small", {}, "with vertex "),
    centralNames(row, 1),
  ],
  "one-line",
];

export const linkColumns = (result) => [
  ["From", (row) => communityLink(result, row.source)],
  ["To", (row) => communityLink(result, row.target)],
  figure("Edges", "edges"),
  figure("Weight", "weight"),
];
