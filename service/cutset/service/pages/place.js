// The user's place on a page, kept in its entry of the browser's history so that Back returns to it.

export const recall = (name) => history.state?.[name];
export const remember = (name, value) => history.replaceState({ ...history.state, [name]: value }, "");

/** Return the address's `page`, and what follows it: as `parameters`, and as a `query` of single values. */
export function readAddress() {
  const [page, search] = location.hash.split(/\?(.*)/);
  const parameters = new URLSearchParams(search);
  return { page: page || "#/", parameters, query: Object.fromEntries(parameters) };
}

/** Change the address of this entry, without building the page again. */
export const setAddress = (hash) => history.replaceState(history.state, "", hash);

const drafts = new Map();

/** Return this entry's object for what was put into a form. It is in memory, as it has files and secrets. */
export function draft() {
  if (!drafts.has(recall("draft"))) {
    remember("draft", Math.random());
    drafts.set(recall("draft"), {});
  }
  return drafts.get(recall("draft"));
}

export const forgetDraft = () => drafts.delete(recall("draft"));
export const forgetAllDrafts = () => drafts.clear();

let follower;

/** Let the page follow a new address by itself. `follow` tells whether it did; if not, a page is built anew. */
export function followAddress(follow, signal) {
  follower = () => !signal.aborted && follow();
}

/** An event with no address asks for a reload. */
export const isFollowed = (event) => Boolean(event.newURL && follower?.());

const GROWING_SECONDS = 3;

/** Scroll and focus as the user left this entry, and keep track of both until `signal` aborts. */
export function resume(main, signal) {
  const { top = 0, link } = recall("place") ?? {};
  scrollTo(0, top);
  [...main.querySelectorAll("a")].find((each) => link && each.hash === link)?.focus({ preventScroll: true });

  // Parts of a page arrive late, so it may not be long enough yet.
  const growth = new ResizeObserver(() => scrollTo(0, top));
  if (scrollY < top) growth.observe(main);
  const stop = () => growth.disconnect();
  setTimeout(stop, 1000 * GROWING_SECONDS);
  for (const name of ["wheel", "pointerdown", "keydown"]) addEventListener(name, stop, { signal });

  let timer;
  function note(link) {
    clearTimeout(timer);
    remember("place", { top: scrollY, link });
  }
  function onScroll() {
    clearTimeout(timer);
    timer = setTimeout(note, 300);
  }
  addEventListener("scroll", onScroll, { signal });
  addEventListener("click", (event) => note(event.target.closest("a")?.hash), { signal, capture: true });
  signal.addEventListener("abort", () => {
    stop();
    clearTimeout(timer);
  });
}
