// What describes a community: its central members' names, and its members' attributes.

import { withQuery } from "./api.js";
import { h, number, percent, text, userText } from "./dom.js";
import * as ui from "./widgets.js";

const joined = (parts) => parts.map((part, place) => [place > 0 && ", ", part]);
const valueOf = ({ attribute, value }) => [userText(attribute), " = ", userText(value)];

/** Return a route of rows with its `query`, asking for their names and confidence if the result has them. */
export function withUsualColumns(route, query, { columns, attributes }) {
  const confidence = (query.level ?? 1) === 1 && columns.includes("confidence") ? "&column=confidence" : "";
  return withQuery(route, query) + confidence + (attributes.includes("name") ? "&column=name" : "");
}

export const centralNames = (community) => joined(community.central_names.map(userText));

/** Return the two values that most set a community apart, for a row of a list. */
export const setApart = ({ distinctive }) =>
  distinctive.length ? joined(distinctive.slice(0, 2).map(valueOf)) : "–";

/** Return the tables of a community's distinctive values and of its numeric attributes, if it has any. */
export function explanation({ distinctive, numeric }) {
  const values = [
    ["Set apart by", valueOf],
    ["Here", (row) => percent(row.share), "number"],
    ["Elsewhere", (row) => percent(row.share_elsewhere), "number"],
  ];
  const sums = [
    ["Attribute", (row) => userText(row.attribute)],
    ["Members", (row) => number(row.count), "number"],
    ["Sum", (row) => number(row.sum), "number"],
    ["Mean", (row) => number(row.mean), "number"],
  ];
  return [
    distinctive.length > 0 && ui.table(values, distinctive),
    numeric.length > 0 && ui.table(sums, numeric),
  ];
}

/** Return the column of a table of vertices that shows an attribute. */
export const attributeColumn = (name) => [
  userText(name),
  (row) => (row[name] == null ? "–" : userText(text(row[name]))),
];

/** Return a menu of the attributes other than the name. `show` gets the chosen one, or "" for none. */
export function attributeChooser(attributes, show) {
  const names = attributes.filter((name) => name !== "name");
  const options = [["", "None"], ...names.map((name) => [name, name])];
  const menu = ui.select(options, "", show);
  return names.length > 0 && h("div", { class: "row controls" }, ui.field("Show an attribute", menu));
}
