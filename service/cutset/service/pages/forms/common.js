// What the forms for a job, a batch and a schedule share: their frame, taking files, and choosing a method.

import { constants } from "../api.js";
import { fill, h, withCode } from "../dom.js";
import { inWords } from "../messages.js";
import { draft } from "../place.js";
import * as ui from "../widgets.js";
import { keepEdits } from "./edits.js";
import { only, schemaFields, without } from "./schema-fields.js";

/**
 * Return a drop zone and its file input.
 * A drop anywhere on the page counts, since otherwise the browser would leave the page to open the file.
 */
export function dropZone(words, { multiple, signal }, onFiles) {
  function onchange() {
    onFiles([...input.files]);
    // Otherwise choosing the same file again, after correcting it, would not count as a change.
    input.value = "";
  }
  const input = h("input", { type: "file", class: "unseen", multiple, onchange });
  const formats = "Edge tables and matrices in CSV, Parquet or Excel; GraphML, GML, METIS, Pajek and more";
  const zone = h("label", { class: "drop" }, input, h("strong", {}, words), h("small", {}, formats));
  for (const name of ["dragover", "dragleave", "drop"]) {
    const listener = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") onFiles([...event.dataTransfer.files]);
    };
    addEventListener(name, listener, { signal });
  }
  return [zone, input];
}

export const folded = (title, ...content) => h("details", {}, h("summary", {}, title), content);

/** Return the fields `first` of a request, and folded away, all others that are not `elsewhere`. */
export function settingsFields(schema, { first, elsewhere }, given) {
  const main = schemaFields(only(schema, first), given);
  const rest = schemaFields(without(schema, [...first, ...elsewhere]), given);
  return {
    element: [main.element, folded("More settings", rest.element)],
    read: () => ({ ...main.read(), ...rest.read() }),
  };
}

const INITIAL = { type: "string", description: "The id of an earlier job to start from." };

/** Return the `element`, and `read` for the `method` and its `params`. */
export function methodFields(methods, given) {
  const [about, place] = [ui.muted(), h("div")];
  let parameters;

  function choose(name) {
    const method = methods.find((other) => other.name === name);
    const properties = { ...method.params.properties, ...(method.takes_initial && { initial: INITIAL }) };
    parameters = schemaFields({ properties }, given?.method === name ? given.params : {});
    fill(about, withCode(method.description));
    fill(place, parameters.element);
  }
  const names = methods.map((method) => method.name);
  const menu = ui.select(names, given?.method ?? constants.default_method, choose);
  choose(menu.value);
  return {
    element: [ui.field("Method", menu), about, place],
    read: () => ({ method: menu.value, params: parameters.read() }),
  };
}

/** Two cards side by side, with the button that calls `submit` at the foot of the second. */
export function twoCardForm(first, second, verb, submit, signal) {
  const problems = h("div");
  second.append(h("div", { class: "submit" }, problems, h("button", { class: "primary large" }, verb)));
  async function act() {
    markFields(form, "");
    try {
      await submit();
    } catch (error) {
      markFields(form, error.message)[0]?.focus();
      throw error;
    }
  }
  const form = h("form", { class: "columns even", onsubmit: ui.onAction(act, problems) }, first, second);
  form.addEventListener("input", (event) => (event.target.ariaInvalid = null));
  signal.throwIfAborted();
  keepEdits(form, draft(), signal);
  return form;
}

/** Mark and unfold the fields that a message names, and return them. */
export function markFields(container, message) {
  const named = [...inWords(message).matchAll(/“([^”:]+)/g)].map(([, label]) => label);
  const controls = [...container.querySelectorAll(".field > label + *")];
  for (const control of controls) control.ariaInvalid = null;
  const marked = controls.filter(
    (control) => named.includes(control.previousSibling.textContent) && !control.closest("[hidden]"),
  );
  for (const control of marked) {
    control.ariaInvalid = true;
    control.closest("details")?.setAttribute("open", "");
  }
  return marked;
}
