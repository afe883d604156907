// Shows the page that the address names: #/SECTION or #/SECTION/ID. It also handles signing in and out.

import * as api from "./api.js";
import { fill, h } from "./dom.js";
import { batchForm } from "./forms/batch.js";
import { jobForm } from "./forms/job.js";
import { scheduleForm } from "./forms/schedule.js";
import { listPage } from "./lists/list.js";
import { forgetAllDrafts, isFollowed, readAddress, resume } from "./place.js";
import { batchPage } from "./records/batch.js";
import { graphPage } from "./records/graph.js";
import { jobPage } from "./records/job.js";
import { schedulePage } from "./records/schedule.js";
import * as ui from "./widgets.js";

const RECORD_PAGES = new Map(
  Object.entries({ graphs: graphPage, jobs: jobPage, batches: batchPage, schedules: schedulePage }),
);
const FORMS = new Map(
  Object.entries({
    "": jobForm,
    "new-batch": batchForm,
    "new-schedule": scheduleForm,
    "edit-schedule": scheduleForm,
  }),
);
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
  signOut.hidden = !api.token();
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
  (main.querySelector("[autofocus]") ?? (isFirst ? null : main))?.focus({ preventScroll: true });
  resume(main, signal);
}

function route() {
  const { page, query } = readAddress();
  const [, section, id] = page.match(/^#?\/?([^/]*)\/?(.*)$/);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  show(async (signal) => {
    await api.learnRights(signal);
    document.querySelector("nav a").hidden = !api.canWrite();
    if (FORMS.has(section) && !api.canWrite()) return readOnlyPage(section, signal);
    if (FORMS.has(section)) return FORMS.get(section)({ id: decodeURIComponent(id), query, signal });
    if (!RECORD_PAGES.has(section)) return errorPage({ status: 404, message: "there is no such page" });
    if (!id) return listPage(section, signal);
    return RECORD_PAGES.get(section)({ id: decodeURIComponent(id), query, signal });
  });
}

/** Stand in for a form. The first page is then the list of jobs. */
function readOnlyPage(section, signal) {
  if (!section) return listPage("jobs", signal);
  const advice = "Your token is read-only. To create or change anything, sign out and use another.";
  return [ui.title("Read-only"), h("p", { class: "notice" }, advice)];
}

function errorPage({ status, message }) {
  const missing = status === 404;
  const nextStep = missing
    ? h("a", { class: "button", href: "#/jobs" }, "See the jobs")
    : ui.button("Try again", route);
  return [ui.title(missing ? "Not found" : "This page cannot be shown"), ui.failure(message), nextStep];
}

function askForToken(refusal) {
  const problems = h("div", {}, api.token() && ui.failure(refusal.message));
  api.forgetToken();
  const secret = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const remember = h("input", { type: "checkbox" });

  async function signIn() {
    const given = secret.value.trim();
    try {
      if (!/^[ -~]+$/.test(given)) throw new Error("the token is not valid");
      await api.request("GET", "access", { secret: given });
    } catch (error) {
      fill(problems, ui.failure(error.message));
      return secret.select();
    }
    api.keepToken(given, remember.checked);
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

function afterSignOut() {
  forgetAllDrafts();
  route();
}

signOut.addEventListener("click", () => {
  api.signOutEverywhere();
  afterSignOut();
});
api.onSignOutElsewhere(afterSignOut);
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("unauthorized", (event) => askForToken(event.detail));
addEventListener("hashchange", (event) => isFollowed(event) || route());
route();
