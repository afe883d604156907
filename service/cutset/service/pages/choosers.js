// What the forms for a job, a batch and a schedule share: taking files, and choosing a method.

import { constants } from "./api.js";
import { fill, h, withCode } from "./dom.js";
import { schemaFields } from "./schema-fields.js";
import * as ui from "./widgets.js";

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

export const SEED_AND_FORCE = {
  properties: {
    seed: { type: "integer", default: 0, description: "The same seed gives the same communities." },
    force: { type: "boolean", default: false, description: "Run it even if it is estimated not to fit." },
  },
};
const INITIAL = { type: "string", description: "The id of an earlier job to start from." };

/** Return the card, and a function that gives the method's part of a job's spec. */
export function methodChooser(methods, earlier) {
  const [about, parameters] = [ui.muted(), h("div")];
  const [common, readCommon] = schemaFields(SEED_AND_FORCE, { seed: earlier?.seed });
  let readParams;

  function choose(name) {
    const method = methods.find((other) => other.name === name);
    const properties = { ...method.params.properties, ...(method.takes_initial && { initial: INITIAL }) };
    const given = earlier?.method === name ? { ...earlier.params, initial: earlier.initial_job } : {};
    const [fields, read] = schemaFields({ properties }, given);
    fields.append(...shared);
    readParams = read;
    fill(about, withCode(method.description));
    fill(parameters, fields);
  }
  const shared = [...common.children];
  const names = methods.map((method) => method.name);
  const menu = ui.select(names, earlier?.method ?? constants.default_method, choose);
  choose(menu.value);
  const spec = () => ({ method: menu.value, params: readParams(), ...readCommon() });
  return [ui.card("2. Method", ui.field("Method", menu), about, parameters), spec];
}

/** Two cards side by side, with the button that calls `submit` at the foot of the second. */
export function twoCardForm(first, second, verb, submit) {
  const problems = h("div");
  second.append(h("div", { class: "submit" }, problems, h("button", { class: "primary large" }, verb)));
  return h("form", { class: "columns even", onsubmit: ui.onAction(submit, problems) }, first, second);
}
