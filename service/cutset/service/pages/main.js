// Shows the page that the address names: #/SECTION or #/SECTION/ID. It also handles signing in and out.

import { forgetToken, keepToken, request, token } from "./api.js";
import { fill, h } from "./dom.js";
import { jobPage } from "./job.js";
import { listPage } from "./lists.js";
import { newBatch } from "./new-batch.js";
import { newJob } from "./new-job.js";
import { newSchedule } from "./new-schedule.js";
import { batchPage, graphPage, schedulePage } from "./records.js";
import * as ui from "./widgets.js";

const RECORD_PAGES = new Map(
  Object.entries({ graphs: graphPage, jobs: jobPage, batches: batchPage, schedules: schedulePage }),
);
const FORMS = new Map(Object.entries({ "": newJob, "new-batch": newBatch, "new-schedule": newSchedule }));
const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");
let pageRequests;

/** Abort the requests of the current page, and show the page that `build` returns. */
async function show(build) {
  const isFirst = !pageRequests;
  pageRequests?.abort();
  const { signal } = (pageRequests = new AbortController());
  const messages = h("div", { id: "messages" });
  fill(main, messages, h("p", { class: "empty muted late" }, "Loading…"));
  signOut.hidden = !token();
  let content;
  try {
    content = await build(signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) return askForToken(error);
    content = errorPage(error);
  }
  if (signal.aborted) return;
  fill(main, messages, content);
  document.title = `${main.querySelector("h1").textContent} · Cutset`;
  if (!isFirst) scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? (isFirst ? null : main))?.focus({ preventScroll: true });
}

function route() {
  const [, section, id, search] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  show((signal) => {
    const query = Object.fromEntries(new URLSearchParams(search));
    if (FORMS.has(section)) return FORMS.get(section)({ query, signal });
    if (!RECORD_PAGES.has(section)) return errorPage({ status: 404, message: "there is no such page" });
    if (!id) return listPage({ section, query, signal });
    return RECORD_PAGES.get(section)({ id: decodeURIComponent(id), query, signal });
  });
}

function errorPage({ status, message }) {
  const missing = status === 404;
  const nextStep = missing
    ? h("a", { class: "button", href: "#/jobs" }, "See the jobs")
    : ui.button("Try again", route);
  return [ui.title(missing ? "Not found" : "This page cannot be shown"), ui.failure(message), nextStep];
}

function askForToken(refusal) {
  const problems = h("div", {}, token() && ui.failure(refusal.message));
  forgetToken();
  const secret = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const remember = h("input", { type: "checkbox" });

  async function signIn() {
    const given = secret.value.trim();
    try {
      if (!/^[ -~]+$/.test(given)) throw new Error("the token is not valid");
      await request("GET", "methods", { secret: given });
    } catch (error) {
      fill(problems, ui.failure(error.message));
      return secret.select();
    }
    keepToken(given, remember.checked);
    route();
  }
  show(() =>
    h(
      "form",
      { class: "card narrow", onsubmit: ui.onAction(signIn, problems) },
      h("h1", {}, "Sign in"),
      ui.field("Token", secret, "Whoever runs this service can make you one with `cutset token create`."),
      h("label", { class: "row" }, remember, "Remember it in this browser"),
      problems,
      h("button", { class: "primary large" }, "Sign in"),
    ),
  );
}

signOut.addEventListener("click", () => {
  forgetToken();
  route();
});
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("unauthorized", (event) => askForToken(event.detail));
addEventListener("hashchange", route);
route();
