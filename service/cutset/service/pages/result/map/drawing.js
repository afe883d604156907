// Drawing a scene as SVG. Its shapes move as one group, so a step of panning or zooming costs little.

import { colourOf } from "../names.js";
import { Labels } from "./labels.js";
import { clamp, svg } from "./svg.js";

/** Shapes are in thousandths of the scene's units, since browsers draw very small ones roughly. */
const UNIT = 1000;
const LINE_WIDTHS = [0.8, 1.3, 2, 3.2, 5];
/** More would hide the discs. The others appear when one of their ends is pointed at. */
const MAX_RESTING_LINES = 420;

function coloured(element, community) {
  element.style.setProperty("--colour", colourOf(community));
  return element;
}

function shape(disc, place) {
  const [x, y, radius] = [disc.x, disc.y, disc.radius].map((value) => value * UNIT);
  const shared = {
    class: ["disc", disc.kind, disc.unsure && "unsure", disc.central && "central"].filter(Boolean).join(" "),
    role: "button",
    "aria-label": disc.title,
    "data-mark": disc.mark,
    "data-disc": place,
  };
  const half = 0.85 * radius;
  const element =
    disc.side === "column"
      ? svg("rect", { ...shared, x: x - half, y: y - half, width: 2 * half, height: 2 * half, rx: half / 4 })
      : svg("circle", { ...shared, cx: x, cy: y, r: radius });
  return coloured(element, disc.community);
}

const segment = (from, to) => `M${from.x * UNIT} ${from.y * UNIT}L${to.x * UNIT} ${to.y * UNIT}`;

/** Return the weight that gets the widest line. The more lines there are, the thinner a typical one is. */
function widestWeight(lines) {
  const weights = lines.map(({ weight }) => Math.abs(weight)).sort((one, other) => one - other);
  return Math.max(weights.at(-1), clamp(lines.length, 4, 30) * weights[lines.length >> 1]) || 1;
}

/** Return the lines to draw while nothing is pointed at: those with the most weight for their length. */
function restingLines({ discs, lines }) {
  const worth = ({ source, target, weight }) =>
    Math.abs(weight) / Math.hypot(discs[source].x - discs[target].x, discs[source].y - discs[target].y);
  return lines.toSorted((one, other) => worth(other) - worth(one)).slice(0, MAX_RESTING_LINES);
}

export class Drawing {
  #bright = svg("g", { class: "lines bright" });
  #near = null;

  constructor(scene) {
    const { discs, lines, outline } = (this.scene = scene);
    this.widest = widestWeight(lines);
    this.shapes = discs.map(shape);
    this.labels = new Labels(discs);
    const ofKind = (bubble) => this.shapes.filter((_, place) => (discs[place].kind === "bubble") === bubble);
    const resting = svg("g", { class: "lines" }, this.#paths(restingLines(scene)));
    resting.style.setProperty("--faint", clamp(3.5 / Math.sqrt(lines.length + 1), 0.26, 0.5));
    const rim = outline && svg("ellipse", { class: "outline", rx: outline.x * UNIT, ry: outline.y * UNIT });
    const tethers = discs.filter(({ tether }) => tether).map((disc) => segment(disc, disc.tether));
    this.world = svg(
      "g",
      {},
      rim && coloured(rim, outline.community),
      svg("path", { class: "tethers", d: tethers.join("") }),
      ofKind(true),
      resting,
      this.#bright,
      ofKind(false),
    );
    this.element = svg("g", {}, this.world, this.labels.element);
  }

  /** What must be in view when the whole scene is. A small scene keeps the room of its `least` extent. */
  get bounds() {
    const { discs, outline, least = 0.5 } = this.scene;
    const edge = (axis, sign) =>
      sign * Math.max(least, outline?.[axis] ?? 0, ...discs.map((disc) => sign * disc[axis] + disc.radius));
    return { left: edge("x", -1), right: edge("x", 1), top: edge("y", -1), bottom: edge("y", 1) };
  }

  /** Bring out the disc at a place in the scene, with its lines and the discs at their other ends. */
  light(place) {
    const own = this.scene.lines.filter(({ source, target }) => source === place || target === place);
    this.#near = own.length
      ? new Set([place, ...own.flatMap(({ source, target }) => [source, target])])
      : null;
    this.#bright.replaceChildren(...this.#paths(own));
    this.element.classList.toggle("dimmed", own.length > 0);
    this.shapes.forEach((element, other) =>
      element.classList.toggle("near", Boolean(this.#near?.has(other))),
    );
  }

  render(camera) {
    const [left, top] = camera.project({ x: 0, y: 0 });
    this.world.setAttribute("transform", `translate(${left} ${top}) scale(${camera.scale / UNIT})`);
    this.labels.render(camera, this.#near);
  }

  /** Return one path for each width of line. Negative weights are dashed. */
  #paths(lines) {
    const { discs } = this.scene;
    const signedWidth = ({ weight }) => {
      const step = Math.floor(Math.sqrt(Math.abs(weight) / this.widest) * (LINE_WIDTHS.length - 0.01));
      return LINE_WIDTHS[step] * (weight < 0 ? -1 : 1);
    };
    return [...Map.groupBy(lines, signedWidth)].map(([width, some]) => {
      const d = some.map(({ source, target }) => segment(discs[source], discs[target])).join("");
      return svg("path", { d, "stroke-width": Math.abs(width), class: width < 0 ? "negative" : "" });
    });
  }
}
