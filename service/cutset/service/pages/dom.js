// Building elements and formatting values. A string only ever becomes a text node or an attribute.

/** Create an element. A property whose name starts with "on" is an event listener. */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

let identifiers = 0;
export const newId = () => `element-${++identifiers}`;

export const NONE = "–";
export const number = (value) =>
  value == null
    ? NONE
    : Number(value).toLocaleString("en", Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : {});
export const fixed = (value, digits = 4) => value?.toFixed(digits) ?? NONE;
export const yesOrNo = (value) => (value == null ? NONE : value ? "yes" : "no");
export const percent = (value) => (value == null ? NONE : `${(100 * value).toFixed(1)}%`);
export const counted = (count, one, many) => `${number(count)} ${count === 1 ? one : many}`;
export const heading = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const labelPairs = (labels) => Object.entries(labels).map((pair) => pair.join("="));

/** Write a setting's value as the forms have it. */
export function settingText(value) {
  if (typeof value === "boolean") return yesOrNo(value);
  return Array.isArray(value) ? value.map(text).join(", ") : text(value);
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.ceil(1000 * seconds)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const written = (stamp, timeZone) =>
  new Date(stamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short", timeZone });

export const dateTime = (stamp, zone) =>
  stamp ? h("time", { datetime: stamp, title: stamp }, written(stamp, zone)) : NONE;

export const ownZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Show a time in a named zone, and beside it in the user's own if that differs. */
export function zonedTime(stamp, zone) {
  if (!stamp) return NONE;
  try {
    const differs = written(stamp, zone) !== written(stamp);
    return [
      dateTime(stamp, zone),
      ` ${zone} `,
      differs && h("small", {}, "(", dateTime(stamp), " your time)"),
    ];
  } catch {
    // The service knows some zones that browsers do not.
    return zonedTime(stamp, "UTC");
  }
}

/** Show a user's text with its spaces kept, and isolated so that right-to-left text reorders nothing else. */
export const userText = (value) => h("bdi", {}, String(value));

/** Show a description from the service, with the text between backticks in the code font. */
export const withCode = (description = "") =>
  description.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));
