// The first page: drop a file or pick a graph, choose a method, and run it.

import { constants, get, path, post } from "../api.js";
import { forgetDraft, setAddress } from "../place.js";
import * as ui from "../widgets.js";
import { methodFields, settingsFields, twoCardForm } from "./common.js";
import { jobGraph } from "./job-graph.js";

const FIELDS = { first: ["seed", "labels"], elsewhere: ["graph", "method", "params"] };

/** The query may name a `graph`, or a job to be `like`. */
export async function jobForm({ query, signal }) {
  const earlier = query.like ? await get(path`jobs/${query.like}`, {}, signal) : {};
  const wanted = earlier.graph ?? query.graph;
  const [methods, graph] = await Promise.all([
    get("methods", {}, signal),
    Promise.resolve(wanted && get(path`graphs/${wanted}`, {}, signal)).then((first) =>
      jobGraph(first, signal),
    ),
  ]);
  // The earlier job's output is not to be overwritten, and only a part of its webhook's URL is known.
  const { seed, labels, priority, timeout, force, params, initial_job } = earlier;
  const method = methodFields(methods.items, { ...earlier, params: { ...params, initial: initial_job } });
  const settings = settingsFields(constants.job, FIELDS, { seed, labels, priority, timeout, force });

  async function run() {
    const spec = { ...method.read(), ...settings.read() };
    const { id, state } = await graph.ready();
    // A table with groups takes a job for each, and so a batch.
    const [kind, target] = state === "grouped" ? ["batches", { graphs: [id] }] : ["jobs", { graph: id }];
    const made = await post(kind, { ...target, ...spec });
    graph.used();
    if (signal.aborted) return;
    if (kind === "jobs") {
      // Back then shows the job's own graph and settings, with no second upload.
      forgetDraft();
      setAddress(path`#/?like=${made.id}`);
    }
    ui.go(kind, made.id);
  }
  const methodCard = ui.card("2. Method", method.element, settings.element);
  return [
    ui.title("New job", { about: "Find the communities in a graph, or cut it into parts." }),
    twoCardForm(graph.card, methodCard, "Run", run, signal),
  ];
}
