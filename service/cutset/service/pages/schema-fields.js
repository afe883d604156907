// Form fields from a JSON Schema, so that a new method or option needs no change to the pages.

import { h, heading, newId, text } from "./dom.js";
import { field, select } from "./widgets.js";

/** Return the fields, and a function that reads the values which differ from their defaults, unchecked. */
export function schemaFields(schema, given = {}) {
  const readers = [];
  const fields = Object.entries(schema.properties).map(([name, property]) => {
    const [control, read, extra] = controlFor(property, given[name] ?? property.default);
    control.name = name;
    readers.push([name, () => (control.value === text(property.default ?? "") ? "" : read())]);
    const whole = field(heading(name), control, property.description);
    if (extra) whole.append(extra);
    return whole;
  });
  const values = () =>
    Object.fromEntries(readers.map(([name, read]) => [name, read()]).filter(([, value]) => value !== ""));
  return [h("div", { class: "fields" }, fields), values];
}

function controlFor(property, value) {
  const kinds = (property.anyOf ?? [property]).filter((kind) => kind.type !== "null");
  const choicesOf = (kind) =>
    kind.enum ?? ("const" in kind ? [kind.const] : kind.type === "boolean" && [true, false]);
  const choices = kinds.flatMap((kind) => choicesOf(kind) || []);
  const shown = value == null ? "" : text(value);
  if (kinds.every(choicesOf)) {
    const options = choices.map((choice) => [text(choice), { true: "yes", false: "no" }[choice] ?? choice]);
    const control = select(property.default == null ? [["", "automatic"], ...options] : options, shown);
    return [control, () => choices.find((choice) => text(choice) === control.value) ?? ""];
  }
  const structured = kinds.some((kind) => ["object", "array"].includes(kind.type));
  const placeholder = structured ? "JSON" : property.default == null ? "unset" : text(property.default);
  const control = h("input", { value: shown, placeholder, autocomplete: "off", spellcheck: "false" });
  if (structured) return [control, () => parsed(control)];
  // Numbers are sent as typed, so that none is rounded and a mistake is refused in the service's words.
  if (!choices.length) return [control, () => control.value];
  const list = h(
    "datalist",
    { id: newId() },
    choices.map((choice) => h("option", { value: choice })),
  );
  control.setAttribute("list", list.id);
  return [control, () => control.value, list];
}

function parsed(control) {
  try {
    return control.value.trim() && JSON.parse(control.value);
  } catch (error) {
    throw new Error(`${control.name} must be JSON: ${error.message}`);
  }
}
