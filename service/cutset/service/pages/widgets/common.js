// Links, notices, cards, buttons, form fields and progress bars.

import { canWrite, path, pause, remove } from "../api.js";
import { fill, h, heading, newId, settingText, text, userText, withCode } from "../dom.js";
import { inWords } from "../messages.js";

export const link = (kind, id, label) =>
  h("a", { href: `#/${kind}/${path`${id}`}`, class: label == null && "id" }, userText(label ?? id));
export const badge = (state) => h("span", { class: `badge ${state}` }, state);
export const muted = (...content) => h("p", { class: "muted" }, content);
export const failure = (message) =>
  h("p", { class: "notice error", role: "alert" }, typeof message === "string" ? inWords(message) : message);
export const empty = (title, ...advice) =>
  h("div", { class: "empty" }, h("strong", {}, title), muted(advice));
export const card = (title, ...content) =>
  h("section", { class: "card" }, title && h("h2", {}, title), content);
export const reload = () => dispatchEvent(new Event("hashchange"));

/** Return a control that changes something, or null if the token is read-only. */
export const writes = (control) => (canWrite() ? control : null);

/** Show the end of a record's id, which tells it from others of its name and can be searched for. */
export const tag = (id) => h("small", { class: "tag", title: id }, id.slice(-6));
export const graphName = (id, name) => [link("graphs", id, name), " ", tag(id)];

export function go(kind, id) {
  location.hash = id == null ? `#/${kind}` : `#/${kind}/${path`${id}`}`;
}

export function title(name, { state, about, actions } = {}) {
  const words = h(
    "div",
    {},
    h("div", { class: "row" }, h("h1", {}, userText(name)), state),
    about && muted(about),
  );
  return h("div", { class: "title" }, words, h("div", { class: "row" }, actions));
}

/** Show an error in `place`. If the token was refused, show the sign-in form instead. */
export function report(error, place) {
  if (error.status === 401) dispatchEvent(new CustomEvent("unauthorized", { detail: error }));
  else if (error.name !== "AbortError") fill(place, failure(error.message));
}

/** Return an event listener that runs `act` unless it is still running, and shows its error in `place`. */
export function onAction(act, place = document.getElementById("messages")) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    const source = event.submitter ?? event.currentTarget;
    // Disabling the button would drop the keyboard's focus.
    source.ariaBusy = busy = true;
    fill(place);
    try {
      await act(event);
    } catch (error) {
      report(error, place);
      place.scrollIntoView({ block: "nearest" });
    } finally {
      source.ariaBusy = busy = false;
    }
  };
}

export const button = (label, act, kind) =>
  h("button", { type: "button", class: kind, onclick: onAction(act) }, label);

export function deleteButton(kind, id, question, query) {
  const act = async () => {
    if (!confirm(question)) return;
    await remove(`${kind}/${path`${id}`}`, query);
    go(kind);
  };
  return writes(button("Delete", act, "danger"));
}

/** Return a function that fills `place` with what `build` gives. Of overlapping calls, the last one wins. */
export function loader(place, build, waiting = "Loading…") {
  let calls = 0;
  return async function load(...values) {
    const call = ++calls;
    place.ariaBusy = true;
    if (!place.hasChildNodes()) fill(place, h("p", { class: "empty muted" }, waiting));
    try {
      const content = await build(...values);
      if (call === calls) fill(place, content);
    } catch (error) {
      if (call !== calls) return;
      report(error, place);
      if (![404, 409, 422].includes(error.status)) place.append(button("Try again", () => load(...values)));
    }
    if (call === calls) place.ariaBusy = false;
  };
}

export function field(label, control, help) {
  control.id = newId();
  const hint = help && h("small", { id: newId() }, withCode(help));
  if (hint) control.setAttribute("aria-describedby", hint.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, hint || null);
}

/** `options` are values, or pairs of a value and its label. */
export function select(options, chosen, onchange) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const items = pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", onchange ? { onchange: (event) => onchange(event.target.value) } : {}, items);
}

export function facts(entries, kind = "facts") {
  const given = Object.entries(entries).filter(([, value]) => value != null && value !== "");
  return h(
    "dl",
    { class: kind },
    given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** Show a JSON object as a list of names and values, without those that are unset or empty. */
export function settings(object) {
  const given = Object.entries(object).filter(
    ([, value]) => value != null && !["[]", "{}"].includes(text(value)),
  );
  const shown = given.map(([name, value]) => [heading(name), userText(settingText(value))]);
  return facts(Object.fromEntries(shown));
}

/** Call `refresh` every `seconds()` while `element` is on show. After a failure it simply goes on. */
export async function keepUp(element, refresh, seconds, signal) {
  for (let wasShown = false; ; wasShown ||= element.isConnected) {
    await pause(seconds());
    if (signal.aborted || (wasShown && !element.isConnected)) return;
    if (document.hidden || !element.isConnected) continue;
    await refresh().catch((error) => error.status === 401 && report(error));
  }
}

/** A progress bar, and the function that updates it. With no share, it only shows that work goes on. */
export function progress() {
  const words = h("p", { role: "status", id: newId() });
  const bar = h("progress", { "aria-labelledby": words.id });
  function update(phase, share) {
    if (words.textContent !== phase) words.textContent = phase;
    if (!share) bar.removeAttribute("value");
    else bar.value = share;
  }
  return [h("div", { class: "progress" }, words, bar), update];
}

export const UNREACHABLE = "The service cannot be reached. Trying again…";

/** Show the warnings of a result's summary or an import's report, and the report's choice of columns. */
export const warnings = (record) => [
  record?.column_choice && h("p", { class: "notice" }, `In this file, ${record.column_choice}.`),
  (record?.warnings ?? []).map((warning) => h("p", { class: "notice warning" }, inWords(warning))),
];
