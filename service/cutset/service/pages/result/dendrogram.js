// Cutting a result's stored dendrogram into another number of communities. Nothing is run again.

import { get } from "../api.js";
import { h } from "../dom.js";
import * as ui from "../widgets.js";

const LEAST_SLIDER_END = 30;

export const summaryOfCut = ({ route, scope, signal }) => get(`${route}/dendrogram/${scope.k}`, {}, signal);

export function cutChooser(result) {
  if (!result.contents.tables.includes("merges")) return null;
  const { communities: own, vertices } = result.job.summary;
  const choose = (k) => result.rescope({ k: k === own ? null : k });
  const onchange = ({ target }) => target.reportValidity() && choose(target.valueAsNumber);
  const count = h("input", { type: "number", required: true, min: 1, max: vertices, onchange });
  const oninput = () => (count.value = slider.value);
  const slider = h("input", { type: "range", min: 1, "aria-label": "Slide to choose k", oninput, onchange });
  const reset = ui.button(`Back to ${own}`, () => choose(own));
  result.place.watch(["k"], ({ k = own }) => {
    slider.max = Math.min(vertices, Math.max(LEAST_SLIDER_END, 2 * own, k));
    count.value = slider.value = k;
    reset.hidden = k === own;
  });
  return h("div", { class: "row controls" }, ui.field("Cut into", count), slider, reset);
}
