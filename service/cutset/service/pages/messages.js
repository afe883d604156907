// The service words its messages for the command line and for programs. This rewords them for the forms.

import { constants } from "./api.js";
import { heading } from "./dom.js";

const { read_options, job, batch, schedule } = constants;
const FIELDS = Object.assign({}, ...[schedule, batch, job, read_options].map((schema) => schema.properties));
const NEGATIONS = { undirected: "directed", unweighted: "weighted", no_header: "header" };
const OTHER_LABELS = { options: "Reading options", label: "Labels" };

// What a message quotes is the user's own text, and stays as it is.
const QUOTED = /((?<!\w)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")(?!\w))/;
const VALIDATOR_PHRASES = [
  [/Input should be a valid integer(, [^;]*)?/g, "it must be a whole number"],
  [/Input should be a (valid|finite) number(, [^;]*)?/g, "it must be a number"],
  [/Input should be a valid boolean(, [^;]*)?/g, "it must be yes or no"],
  [/Input should be a valid date[^;]*/g, "it must be a date"],
  [/Input should be a valid dictionary[^;]*/g, "it must be a JSON object"],
  [/Input should be a valid (list|tuple)/g, "it must be a list"],
  [/Input should be a valid string/g, "it must be text"],
  [/Input should be greater than or equal to/g, "it must be at least"],
  [/Input should be less than or equal to/g, "it must be at most"],
  [/Input should be/g, "it must be"],
  [/(String|List|Dictionary|Tuple|Value) should have/g, "it must have"],
  [/ after validation/g, ""],
  [/; or it must be/g, ", or"],
];

const isField = (name) => Object.hasOwn(FIELDS, name) || Object.hasOwn(OTHER_LABELS, name);
const labelOf = (name) => OTHER_LABELS[name] ?? heading(name);
const nameInWords = (name, otherwise) => (isField(name) ? `“${labelOf(name)}”` : otherwise);

/** Return a message with the labels of fields in place of their flags and names. */
export function inWords(message) {
  const parts = message
    .replace(/^bad (\S+) (\w+)=/, (_, method, name) => `“${heading(name)}” of ${method} cannot be `)
    .replace(/String should match pattern '.*?'(?=;|$)/g, "it has a character that is not allowed")
    .split(QUOTED);
  return parts.map((part, place) => (place % 2 ? part : reworded(part))).join("");
}

function reworded(words) {
  const named = words
    .replace(/(?<=^|[\s(])--([a-z][a-z-]*)( \w+)?/g, flagInWords)
    .replace(/ with `cutset [^`]*` or POST \S*\w/g, "")
    .replace(/`(\w+)`/g, (whole, name) => nameInWords(name, whole))
    .replace(/(?<= )([a-z]+_\w+(?=[:,;]?(?: |$))|\w+(?= is set\b))/g, (name) => nameInWords(name, name))
    .replace(/(?<=^|; )[a-z_][\w.]*(?=: | is required)/g, locationInWords);
  return VALIDATOR_PHRASES.reduce((text, [phrase, plain]) => text.replace(phrase, plain), named);
}

/** Reword a flag. The word after it may be its value. */
function flagInWords(whole, flag, next = "") {
  const name = flag.replaceAll("-", "_");
  if (Object.hasOwn(NEGATIONS, name)) return `“${labelOf(NEGATIONS[name])}: no”${next}`;
  if (!isField(name)) return whole;
  const kinds = FIELDS[name]?.anyOf ?? [FIELDS[name] ?? {}];
  if (kinds[0].type === "boolean") return `“${labelOf(name)}: yes”${next}`;
  const isValue = /^ \d+$/.test(next) || kinds[0].enum?.includes(next.trim());
  return isValue ? `“${labelOf(name)}:${next}”` : `“${labelOf(name)}”${next}`;
}

/** Reword where in a request a fault is, such as options.window. A file's name may look like that too. */
function locationInWords(location) {
  const parts = location.split(".").filter((part) => !/^\d+$/.test(part));
  const name = parts[0] === "labels" ? parts[0] : parts.at(-1);
  return nameInWords(name, location);
}
