// What the pages of a graph, a job, a batch and a schedule share.

import { path, poll, post, withQuery } from "../api.js";
import { dateTime, h, heading, number, userText } from "../dom.js";
import { inWords } from "../messages.js";
import * as ui from "../widgets.js";

/** Return a button that POSTs `verb` and builds the page again, or null for a read-only token. */
export const action = (route, verb, label = heading(verb), kind) =>
  ui.writes(ui.button(label, () => post(`${route}/${verb}`).then(ui.reload), kind));

/** Return the button that lets a job go on, if it was stopped because its graph had shrunk. */
export const acceptButton = (route, errorCode) =>
  errorCode === "graph_shrank" && action(route, "accept", "Accept the smaller graph");

/** Return a link to the community that a subgraph was made from. `words` puts its name into a phrase. */
export function parentLink({ job, community, level }, words) {
  const href = withQuery(path`#/jobs/${job}`, { level, community });
  return h("a", { href }, words(`community ${community}${level ? ` of level ${level}` : ""}`));
}

/** A card with a progress bar, which reloads the page when the record ends. */
export function progressCard(route, record, describe, signal) {
  const [bar, update] = ui.progress();
  const show = (latest) => (latest ? update(describe(latest), latest.done) : update(ui.UNREACHABLE));
  show(record);
  poll(route, show, signal).then(ui.reload, (error) => ui.report(error, bar));
  return ui.card("Progress", bar);
}

export const remarks = (warnings = []) =>
  warnings.map((warning) => h("small", { class: "remark" }, inWords(warning)));

const MESSAGE_COLUMNS = [
  [
    "Message",
    ({ message, created_at }) => [h("code", {}, message.type), " ", h("small", {}, dateTime(created_at))],
  ],
  ["State", (webhook) => ui.badge(webhook.state)],
  ["Attempts", (webhook) => number(webhook.attempts), "number"],
  [
    "Remarks",
    ({ error, next_attempt_at }) => [
      error && userText(error),
      error && next_attempt_at && h("small", { class: "below" }, "Next attempt: ", dateTime(next_attempt_at)),
    ],
    "wide",
  ],
  [
    "",
    ({ id, state, error }) =>
      (state !== "pending" || error) && action(path`webhooks/${id}`, "retry", "Send again"),
  ],
];

/** Return the card of the messages to a record's webhook, if it has one. `kind` is job, batch or schedule. */
export async function webhookCard(kind, { id, notify }, signal) {
  if (!notify) return null;
  const query = { [kind]: id, page_size: 5 };
  const nothing = ui.muted("No message has been due yet.");
  const table = await ui.pagedTable({
    route: "webhooks",
    query,
    columns: MESSAGE_COLUMNS,
    nothing,
    live: true,
    signal,
  });
  return ui.card("Webhook", ui.muted("Messages go to ", userText(notify)), table);
}
