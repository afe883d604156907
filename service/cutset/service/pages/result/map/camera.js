// Which part of a map is in view, and the wheel, fingers and keys that change that.

import { clamp } from "./svg.js";

const MAX_ZOOM = 40;
const MARGIN = 32;
const DRAG_PIXELS = 5;
const KEY_STEP = 60;
const REST_MILLISECONDS = 250;
const ZOOM_STEP = 1.5;

/** At a zoom of 1 the whole scene fits. `x` and `y` are the point of the scene in the middle of the view. */
export class Camera {
  #pointers = new Map();
  #resting;
  /** Whether the latest press moved the map, and so is no click. */
  dragged = false;

  /** `onMove` is called at every change, and `onRest` when a gesture has ended. */
  constructor(surface, onMove, onRest) {
    Object.assign(this, { surface, onMove, onRest });
    surface.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    surface.addEventListener("pointerdown", (event) => this.#press(event));
    surface.addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
      surface.addEventListener(type, (event) => this.#release(event));
    }
  }

  /** Look at a scene of these `bounds`, in a view of this `size`. `view` is what `toString` gave. */
  frame(bounds, size, view = "") {
    Object.assign(this, { bounds, size });
    const [x, y, zoom] = view.split("_").map(Number);
    this.#set(x || 0, y || 0, zoom || 1);
  }

  toString() {
    return this.zoom > 1
      ? [this.x, this.y, this.zoom].map((value) => Number(value.toFixed(3))).join("_")
      : "";
  }

  /** Pixels for each unit of the scene. */
  get scale() {
    const { left, right, top, bottom } = this.bounds;
    const [width, height] = this.size.map((pixels) => Math.max(pixels - 2 * MARGIN, 1));
    return this.zoom * Math.min(width / (right - left), height / (bottom - top));
  }

  project({ x, y }) {
    return [(x - this.x) * this.scale + this.size[0] / 2, (y - this.y) * this.scale + this.size[1] / 2];
  }

  /** Zoom, while the point at these pixels stays where it is. */
  zoomBy(factor, [left, top] = this.size.map((pixels) => pixels / 2)) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const share = (1 - this.zoom / zoom) / this.scale;
    this.#set(this.x + (left - this.size[0] / 2) * share, this.y + (top - this.size[1] / 2) * share, zoom);
  }

  panBy(right, down) {
    this.#set(this.x - right / this.scale, this.y - down / this.scale, this.zoom);
  }

  centreOn({ x, y }) {
    this.#set(x, y, this.zoom);
  }

  /** Act on a key of the keyboard, and tell whether it was one of the camera's. */
  press(key) {
    const pan = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[key];
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, 0: 0 }[key];
    if (!this.bounds || (!pan && factor == null)) return false;
    if (pan) this.panBy(...pan.map((step) => step * KEY_STEP));
    else this.zoomBy(factor);
    this.#restSoon();
    return true;
  }

  /** End a gesture now, such as before the user moves on. */
  rest() {
    if (!this.#resting) return;
    this.stop();
    this.onRest();
  }

  /** Forget a gesture that has not ended, since its scene is going. */
  stop() {
    this.#resting = clearTimeout(this.#resting);
  }

  #restSoon() {
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => this.rest(), REST_MILLISECONDS);
  }

  /** The further the view is zoomed out, the closer it keeps to the middle, so the scene is never lost. */
  #set(x, y, zoom) {
    const { left, right, top, bottom } = this.bounds;
    this.zoom = clamp(zoom, 1, MAX_ZOOM);
    const within = (value, least, most, pixels) => {
      const spare = Math.max(most - least, pixels / (this.scale / this.zoom));
      const reach = Math.min((spare / 2) * (1 - 1 / this.zoom), (most - least) / 2);
      return clamp(value, (least + most) / 2 - reach, (least + most) / 2 + reach);
    };
    this.x = within(x, left, right, this.size[0]);
    this.y = within(y, top, bottom, this.size[1]);
    this.onMove();
  }

  #pixels({ clientX, clientY }) {
    const { left, top } = this.surface.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #wheel(event) {
    // With nothing left to zoom out of, the wheel scrolls the page as usual.
    if (!this.bounds || (this.zoom === 1 && event.deltaY >= 0 && !event.ctrlKey)) return;
    event.preventDefault();
    // A pinch on a touchpad comes as a wheel with Ctrl, in small steps.
    const speed = event.deltaMode ? 0.06 : event.ctrlKey ? 0.012 : 0.003;
    this.zoomBy(2 ** clamp(-event.deltaY * speed, -1, 1), this.#pixels(event));
    this.#restSoon();
  }

  #press(event) {
    if (event.button || !this.bounds) return;
    if (!this.#pointers.size) this.dragged = false;
    this.#pointers.set(event.pointerId, this.#pixels(event));
  }

  #drag(event) {
    const [from, to] = [this.#pointers.get(event.pointerId), this.#pixels(event)];
    const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
    if (!from || (!this.dragged && apart(from, to) < DRAG_PIXELS)) return;
    this.dragged = true;
    this.surface.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, to);
    const [, other] = [...this.#pointers].find(([id]) => id !== event.pointerId) ?? [];
    if (other)
      this.zoomBy(
        apart(to, other) / (apart(from, other) || 1),
        [0, 1].map((axis) => (to[axis] + other[axis]) / 2),
      );
    const share = other ? 0.5 : 1;
    this.panBy((to[0] - from[0]) * share, (to[1] - from[1]) * share);
    this.#restSoon();
  }

  #release(event) {
    this.#pointers.delete(event.pointerId);
    if (!this.#pointers.size) this.rest();
  }
}
