// What describes a community: its members' attributes.

import { h, percent, text, userText } from "../dom.js";
import * as ui from "../widgets.js";
import { joined } from "./names.js";
import { figure } from "./tables.js";

const valueOf = ({ attribute, value }) => [userText(attribute), " = ", userText(value)];

export const otherAttributes = ({ attributes }) => attributes.filter((name) => name !== "name");

/** Return the two values that most set a community apart, for a row of a list. */
export const setApart = ({ distinctive }) =>
  distinctive.length ? joined(distinctive.slice(0, 2).map(valueOf)) : "–";

/** Return the tables of a community's distinctive values and of its numeric attributes, if it has any. */
export function explanation({ distinctive, numeric }) {
  const values = [
    ["Set apart by", valueOf, "name"],
    ["Here", (row) => percent(row.share), "number"],
    ["Elsewhere", (row) => percent(row.share_elsewhere), "number"],
  ];
  const sums = [
    ["Attribute", (row) => userText(row.attribute), "name"],
    figure("Members", "count"),
    figure("Sum", "sum"),
    figure("Mean", "mean"),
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
export function attributeChooser(contents, chosen, show) {
  const names = otherAttributes(contents);
  const menu = ui.select([["", "None"], ...names.map((name) => [name, name])], chosen ?? "", show);
  return names.length > 0 && h("div", { class: "row controls" }, ui.field("Show an attribute", menu));
}
