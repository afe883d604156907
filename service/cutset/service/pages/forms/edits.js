// Keeping what the user typed and chose in a form, so that Back shows the form as it was left.

const CONTROLS = '.field > :is(input:not([type="search"]), select), .choice > label > input';

const propertyOf = (control) => (control.type === "checkbox" ? "checked" : "value");
const labelOf = (control) => (control.closest("label") ?? control.previousSibling).textContent;

/** Return a form's controls in order. A key is a label, and how many controls so far have that label. */
function controlsOf(form) {
  const counts = new Map();
  function keyOf(label) {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    return `${label} ${counts.get(label)}`;
  }
  return new Map([...form.querySelectorAll(CONTROLS)].map((control) => [keyOf(labelOf(control)), control]));
}

/** Make the edits that the `draft` has, and note them there again when the page is left. */
export function keepEdits(form, draft, signal) {
  const edited = new WeakSet();
  for (const type of ["input", "change"]) form.addEventListener(type, ({ target }) => edited.add(target));
  for (const [key, value] of draft.edits ?? []) {
    // The controls are sought anew each time, since choosing a method brings its own.
    const control = controlsOf(form).get(key);
    if (!control || control[propertyOf(control)] === value) continue;
    control[propertyOf(control)] = value;
    control.closest("details")?.setAttribute("open", "");
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
  signal.addEventListener("abort", () => {
    const controls = [...controlsOf(form)].filter(([, control]) => edited.has(control));
    draft.edits = controls.map(([key, control]) => [key, control[propertyOf(control)]]);
  });
}
