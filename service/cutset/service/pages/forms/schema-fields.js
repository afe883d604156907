// Form fields from a JSON Schema, so that a new method or option needs no change to the pages.

import { constants } from "../api.js";
import { fill, h, heading, labelPairs, newId, text } from "../dom.js";
import { inWords } from "../messages.js";
import { field, select } from "../widgets.js";

/**
 * Return the `element` with the fields, `read` for the values that differ from their defaults, unchecked,
 * `write` to replace all values, and `suggest` to offer some for a field.
 */
export function schemaFields({ properties }, given = {}) {
  const controls = new Map(
    Object.entries(properties).map(([name, property]) => [name, controlFor(name, property)]),
  );
  const fields = [...controls].map(([name, { control, list }]) => {
    control.name = name;
    const { description } = properties[name];
    const whole = field(heading(name), control, description && inWords(description));
    if (list) whole.append(list);
    return whole;
  });
  // An empty field means the default, so a null in place of a default needs a word.
  const nothing = (name) => (properties[name].default == null ? "" : "unset");
  const shown = (name, value) => (value == null ? nothing(name) : controls.get(name).show(value));
  const parsed = (name, typed) => (typed === nothing(name) ? null : controls.get(name).parse(typed));

  function write(values) {
    for (const [name, { control }] of controls) {
      control.value = shown(name, values[name] === undefined ? properties[name].default : values[name]);
    }
  }
  function read() {
    const changed = [...controls].filter(
      ([name, { control }]) => control.value && control.value !== shown(name, properties[name].default),
    );
    return Object.fromEntries(changed.map(([name, { control }]) => [name, parsed(name, control.value)]));
  }
  write(given);
  const suggest = (name, values) => fill(controls.get(name).list, asOptions(values));
  return { element: h("div", { class: "fields" }, fields), read, write, suggest };
}

const asOptions = (values) => values.map((value) => h("option", { value }));

/** Return the part of a schema that has these fields, or all the others. */
export const only = (schema, names) => ({
  properties: Object.fromEntries(
    names.filter((name) => name in schema.properties).map((name) => [name, schema.properties[name]]),
  ),
});
export const without = (schema, names) =>
  only(
    schema,
    Object.keys(schema.properties).filter((name) => !names.includes(name)),
  );

function controlFor(name, property) {
  const kinds = (property.anyOf ?? [property]).filter((kind) => kind.type !== "null");
  const choicesOf = (kind) =>
    kind.enum ?? ("const" in kind ? [kind.const] : kind.type === "boolean" && [true, false]);
  const choices = kinds.flatMap((kind) => choicesOf(kind) || []);
  if (kinds.every(choicesOf)) {
    const options = choices.map((choice) => [text(choice), { true: "yes", false: "no" }[choice] ?? choice]);
    const control = select(property.default == null ? [["", "automatic"], ...options] : options);
    return { control, show: text, parse: (value) => choices.find((choice) => text(choice) === value) };
  }
  const notation = notationOf(name, kinds);
  const placeholder = notation.placeholder ?? (property.default == null ? "unset" : text(property.default));
  const list = h("datalist", { id: newId() }, asOptions(choices));
  const control = h("input", { placeholder, list: list.id, autocomplete: "off", spellcheck: "false" });
  control.autocapitalize = "off";
  return { control, list, show: notation.show, parse: (value) => notation.parse(value, name) };
}

function notationOf(name, kinds) {
  if (name === "labels") return LABELS;
  if (kinds.some((kind) => kind.type === "array" && kind.items?.type === "string")) return NAMES;
  const isStructured = (kind) => "$ref" in kind || ["object", "array"].includes(kind.type);
  return kinds.some(isStructured) && !kinds.some((kind) => kind.type === "string") ? JSON_TEXT : AS_TYPED;
}

// Numbers are sent as typed, so that none is rounded and the service judges each. An input drops line breaks.
const AS_TYPED = { show: (value) => text(value).replace(/[\r\n]+/g, " "), parse: (typed) => typed };

const JSON_TEXT = {
  placeholder: "JSON",
  show: (value) => JSON.stringify(value),
  parse(typed, name) {
    try {
      return JSON.parse(typed);
    } catch {
      throw new Error(`“${heading(name)}” is not valid JSON.`);
    }
  },
};

/** Return a notation that is plain where it can be, and JSON for a value that it would not read back. */
function plainOrJson(placeholder, show, parsePlain) {
  function parse(typed) {
    try {
      if (/^\s*[[{]/.test(typed)) return JSON.parse(typed);
    } catch {
      // A column's name may start with a bracket.
    }
    return parsePlain(typed);
  }
  function readsBack(value) {
    try {
      return text(parse(show(value))) === text(value);
    } catch {
      return false;
    }
  }
  return { placeholder, parse, show: (value) => (readsBack(value) ? show(value) : text(value)) };
}

const NAMES = plainOrJson(
  "first, second",
  (names) => names.join(", "),
  (typed) =>
    typed
      .split(",")
      .map((name) => name.trim())
      .filter(Boolean),
);

const LABEL = new RegExp(`^\\s*(${constants.label_key})\\s*=\\s*(.*?)\\s*$`);

/** Labels are written key=value, with commas between them. */
export const LABELS = plainOrJson(
  "team=growth, env=test",
  (labels) => labelPairs(labels).join(", "),
  (typed) => {
    const pairs = typed.replace(/[,\s]+$/, "").split(/,(?=[^,=]*=)/);
    return Object.fromEntries(pairs.filter(Boolean).map(parseLabel));
  },
);

function parseLabel(pair) {
  const [, key, value] = pair.match(LABEL) ?? [];
  if (key) return [key, value];
  throw new Error(
    `Write “Labels” as key=value, with commas between them, and not as '${pair.trim()}'. ` +
      "A key has letters from A to Z, digits, and any of _ . / -",
  );
}
