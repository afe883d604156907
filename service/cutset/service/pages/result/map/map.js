// The interactive map: its frame, its trail of places, and what pointing at it, clicking and keys do.

import { fill, h, newId, userText } from "../../dom.js";
import * as ui from "../../widgets.js";
import { nameOf, swatch } from "../names.js";
import { atCommunity } from "../place.js";
import { INDEXING } from "../result.js";
import { Camera } from "./camera.js";
import { Drawing } from "./drawing.js";
import { fetchScene } from "./scenes.js";
import { clamp, svg } from "./svg.js";

const KEYS =
  "Arrows pan, + and - zoom, and 0 shows all. N and P pick a circle, Enter opens it, and Escape goes up.";
const BUTTONS = [
  ["+", "Zoom in", "+"],
  ["−", "Zoom out", "-"],
  ["Fit", "Show the whole map", "0"],
];

/** Return the map's `element`, and `light`, which brings out what has a `data-mark`. */
export function resultMap(result) {
  const { place } = result;
  const help = h("p", { class: "keys muted", id: newId() }, KEYS);
  const surface = svg("svg", {
    tabindex: 0,
    role: "application",
    "aria-label": "Map",
    "aria-describedby": help.id,
  });
  const [trail, caption] = [
    h("div", { class: "trail", role: "group", "aria-label": "Where the map is" }),
    ui.muted(),
  ];
  const [tip, notice] = [h("div", { class: "tip", "aria-live": "polite" }), h("div", { class: "over" })];
  const camera = new Camera(surface, redraw, () => place.note({ view: String(camera) }));
  const buttons = BUTTONS.map(([sign, label, key]) =>
    h(
      "button",
      { type: "button", "aria-label": label, title: label, onclick: () => camera.press(key) },
      sign,
    ),
  );
  const frame = h(
    "div",
    { class: "frame" },
    surface,
    h("div", { class: "zoom" }, buttons),
    tip,
    notice,
    help,
  );
  let [arrange, drawing, pointed, openedFrom, above, frameRequest] = [];
  let [loads, stale] = [0, false];

  function redraw() {
    frameRequest ??= requestAnimationFrame(() => {
      frameRequest = null;
      drawing.render(camera);
      surface.classList.toggle("zoomed", camera.zoom > 1);
      if (pointed != null) placeTip();
    });
  }

  function layOut() {
    const size = [frame.clientWidth, frame.clientHeight];
    if (!arrange || !size[0]) return;
    point(null);
    drawing = new Drawing(arrange(size[0] / size[1]));
    surface.replaceChildren(drawing.element);
    camera.frame(drawing.bounds, size, place.now.view);
    drawing.render(camera);
    fill(caption, drawing.scene.caption.trim());
    if (openedFrom) grow(drawing.element, openedFrom, size);
    openedFrom = null;
  }

  const load = ui.loader(
    notice,
    async (now) => {
      const own = ++loads;
      const [arranged, steps] = await Promise.all([fetchScene(result, now), trailSteps(result, now)]);
      if (own !== loads) return;
      [arrange, above] = [arranged, steps.at(-2)?.goTo];
      const hadFocus = trail.contains(document.activeElement);
      fill(
        trail,
        steps.map(({ goTo, label }, step) => trailButton(place, goTo, label, step === steps.length - 1)),
        steps.toggle,
      );
      if (hadFocus) surface.focus({ preventScroll: true });
      layOut();
    },
    INDEXING,
  );

  /** Show the tooltip of the disc at a place in the scene, or with null none. */
  function point(disc) {
    pointed = disc;
    if (disc == null) return fill(tip);
    const { title, facts, community } = drawing.scene.discs[disc];
    fill(
      tip,
      h("strong", {}, swatch(community), userText(title)),
      facts.map((fact) => h("div", {}, userText(fact))),
    );
    placeTip();
  }

  function placeTip() {
    const disc = drawing.scene.discs[pointed];
    const [[x, y], [width, height]] = [camera.project(disc), camera.size];
    const gap = Math.min(disc.radius * camera.scale, height / 4) + 10;
    const top = y - gap - tip.offsetHeight > 0 ? y - gap - tip.offsetHeight : y + gap;
    tip.style.left = `${clamp(x - tip.offsetWidth / 2, 4, width - tip.offsetWidth - 4)}px`;
    tip.style.top = `${clamp(top, 0, height - tip.offsetHeight)}px`;
  }

  function light(mark) {
    if (!drawing) return;
    drawing.light(drawing.scene.discs.findIndex((disc) => disc.mark === mark));
    redraw();
  }

  function open(chosen) {
    const disc = drawing.scene.discs[chosen];
    if (disc.central) return;
    camera.rest();
    openedFrom = [...camera.project(disc), disc.radius * camera.scale];
    place.go(disc.goTo);
  }

  function step(by) {
    const { length } = drawing.shapes;
    const next = ((pointed ?? (by > 0 ? -1 : 0)) + by + length) % length;
    camera.centreOn(drawing.scene.discs[next]);
    // The event lights up the disc and its rows in the tables, as a pointer would.
    drawing.shapes[next].dispatchEvent(new PointerEvent("pointerover", { bubbles: true }));
  }
  const discAt = ({ target }) => (target.dataset.disc == null ? null : Number(target.dataset.disc));
  surface.addEventListener("pointerover", (event) => point(discAt(event)));
  for (const type of ["pointerleave", "blur"]) surface.addEventListener(type, () => point(null));
  surface.addEventListener(
    "click",
    (event) => !camera.dragged && discAt(event) != null && open(discAt(event)),
  );
  surface.addEventListener("keydown", (event) => {
    if (!drawing || event.ctrlKey || event.metaKey || event.altKey) return;
    const act = {
      n: () => step(1),
      p: () => step(-1),
      enter: () => pointed != null && open(pointed),
      escape: () => above && place.go(above),
    }[event.key.toLowerCase()];
    if (act || camera.press(event.key)) event.preventDefault();
    act?.();
  });

  /** While a picture is shown in its place, the map has no size, and fetches nothing. */
  function update() {
    if (!frame.clientWidth) return;
    if (stale) load(place.now);
    else layOut();
    stale = false;
  }
  new ResizeObserver(update).observe(frame);
  place.watch(["level", "k", "community", "vertex", "side", "show"], () => {
    camera.stop();
    stale = true;
    update();
  });
  place.watch(["view"], ({ view = "" }) => {
    if (drawing && notice.ariaBusy !== "true" && view !== String(camera))
      camera.frame(drawing.bounds, camera.size, view);
  });
  return { element: h("div", { class: "map" }, trail, frame, caption), light };
}

/** Let a scene grow out of the disc that was opened. */
function grow(element, [x, y, radius], [width, height]) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const scale = Math.min((2 * radius) / Math.min(width, height), 1);
  const transform = `translate(${x - (scale * width) / 2}px, ${y - (scale * height) / 2}px) scale(${scale})`;
  element.animate(
    [
      { transform, opacity: 0.2 },
      { transform: "none", opacity: 1 },
    ],
    { duration: 320, easing: "ease-out" },
  );
}

const trailButton = (place, goTo, label, isLast) =>
  isLast
    ? h("strong", { "aria-current": "location" }, label)
    : h("button", { type: "button", class: "plain", onclick: () => place.go(goTo) }, label);

/** Return the steps from the whole result down to a place, and any `toggle` between parts and members. */
async function trailSteps(result, { level, community, vertex, side, show }) {
  const steps = [];
  if (vertex != null) {
    const found = (await result.ask("neighbours", { id: vertex, side })).vertex;
    steps.push({ label: userText(nameOf(found)) });
    community = found.community;
  } else if (community != null && (await result.partsOf(community))) {
    const other = show === "members" ? null : "members";
    const onclick = () => result.place.go({ show: other });
    steps.toggle = h("button", { type: "button", class: "toggle", onclick }, `Show its ${other ?? "parts"}`);
  }
  for (let [own, number] = [level, community]; number != null; own--) {
    const label = [swatch(number), `${own > 1 ? "Part" : "Community"} ${number}`];
    steps.unshift({ label, goTo: atCommunity(number, own !== level && own) });
    number = own > 1 ? (await result.figuresOf(number, own)).parent : null;
  }
  if (community == null && level > 1) steps.push({ label: `Level ${level}` });
  steps.unshift({ label: "All communities", goTo: atCommunity(null, 1) });
  return steps;
}
