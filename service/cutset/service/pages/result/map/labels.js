// The names on a map. They keep their size at any zoom, and each appears once there is room for it.

import { shortener } from "../names.js";
import { clamp, svg } from "./svg.js";

const MAX_PIXELS = 150;
const LINE_HEIGHT = 15;
const MAX_LABELS = 48;
const PRIORITY_LABELS = 10;
const TWO_LINES_RADIUS = 28;
const NAMED_RADIUS = 9;
const ZOOM_BUTTONS = { wide: 124, tall: 44 };

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 12px ${getComputedStyle(document.documentElement).fontFamily}`;
const widthOf = (text) => ruler.measureText(text).width;

/** Return a name that is not too wide. It loses its middle, since long ids often differ only at an end. */
function clipped(name) {
  const letters = [...name.replace(/^https?:\/\/(www\.)?(?=.)/, "").replace(/\s+/g, " ")];
  if (widthOf(letters.join("")) <= MAX_PIXELS) return letters.join("");
  for (let kept = Math.min(letters.length >> 1, MAX_PIXELS / 6); ; kept--) {
    const text = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
    if (kept <= 1 || widthOf(text) <= MAX_PIXELS) return text;
  }
}

/** A box is a centre, and half a width and a height. */
const overlap = (one, other) =>
  Math.abs(one.x - other.x) < one.wide + other.wide && Math.abs(one.y - other.y) < one.tall + other.tall;

function covers(box, { x, y, radius }) {
  const gaps = [Math.abs(x - box.x) - box.wide, Math.abs(y - box.y) - box.tall];
  return Math.hypot(...gaps.map((gap) => Math.max(gap, 0))) < 0.7 * radius;
}

export class Labels {
  constructor(discs) {
    this.discs = discs;
    const shorten = shortener(discs.map(({ label }) => label));
    this.texts = discs.map(({ kind, label, detail }) => [
      svg("text", { class: kind }, clipped(shorten(label))),
      ...(detail ? [svg("text", { class: "detail" }, detail)] : []),
    ]);
    this.widths = this.texts.map((lines) => lines.map((text) => widthOf(text.textContent)));
    this.element = svg("g", { class: "names", "aria-hidden": true }, this.texts.flat());
  }

  /** Write as many names as fit. If a disc is lit, `near` has the places of the only ones to name. */
  render(camera, near) {
    const circles = this.discs.map((disc) => {
      const [x, y] = camera.project(disc);
      return { x, y, radius: disc.radius * camera.scale, solid: disc.kind !== "bubble" };
    });
    const rank = (place) => (this.discs[place].central ? 0 : this.discs[place].kind === "vertex" ? 2 : 1);
    const taken = [{ x: camera.size[0], y: camera.size[1], ...ZOOM_BUTTONS }];
    for (const text of this.element.children) text.style.display = "none";
    for (const place of [...(near ?? this.discs.keys())].sort((one, other) => rank(one) - rank(other))) {
      const pressing = Boolean(near) || taken.length < PRIORITY_LABELS;
      const candidates = this.#boxes(place, circles[place], camera.size, pressing, taken.length);
      const free = candidates.filter((box) => !taken.some((other) => overlap(box, other)));
      const isClear = (box) =>
        !circles.some((one, other) => other !== place && one.solid && covers(box, one));
      // The first few names matter more than the discs that they may cover.
      const box = free.find((one) => one.inside || isClear(one)) ?? (pressing && free[0]);
      if (!box) continue;
      taken.push(box);
      this.texts[place].slice(0, box.lines).forEach((text, line) => {
        text.setAttribute("x", box.x);
        text.setAttribute("y", box.y - box.tall + (line + 0.5) * LINE_HEIGHT);
        text.classList.toggle("inside", box.inside);
        text.style.display = "";
      });
    }
  }

  /** Return where a disc's name could go, the best place first: inside it, or else on one of its sides. */
  #boxes(place, { x, y, radius }, [width, height], pressing, written) {
    const { kind, tether, y: fromCentre } = this.discs[place];
    if (x < -radius || x > width + radius || y < -radius || y > height + radius) return [];
    const roomy = kind === "community" && radius > TWO_LINES_RADIUS;
    const lines = roomy || tether || kind === "bubble" ? this.texts[place].length : 1;
    const [wide, tall] = [Math.max(...this.widths[place].slice(0, lines)) / 2 + 2, (lines * LINE_HEIGHT) / 2];
    const inside = roomy || (kind === "community" && !tether && wide < radius + 2);
    const minor = written >= MAX_LABELS || (kind === "community" && radius < NAMED_RADIUS);
    const [beside, below] = [
      radius + wide + 1,
      (radius + tall + 1) * (kind === "bubble" && fromCentre < -1 ? -1 : 1),
    ];
    const sides =
      minor && !pressing
        ? []
        : [
            [0, below],
            [0, -below],
            [beside, 0],
            [-beside, 0],
          ];
    return [...(inside ? [[0, 0]] : []), ...sides]
      .map(([right, down]) => {
        const centre = { x: clamp(x + right, wide, width - wide), y: y + down };
        return { ...centre, wide, tall, lines, inside: !right && !down };
      })
      .filter((box) => box.y > tall && box.y < height - tall);
  }
}
