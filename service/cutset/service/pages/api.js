// Calls to /v1. The token travels in a header and never in a cookie, so the browser adds no
// credential to a request that another site's page makes.

// Behind a proxy the service may be under a prefix, and another under the same host has its own token.
const BASE = new URL("..", import.meta.url).pathname;
const TOKEN = `cutset.token${BASE.slice(0, -1)}`;
// This marks the latest sign-out. A tab's own token counts only while the tab knows the same mark.
const SIGNED_OUT = `cutset.signed-out${BASE.slice(0, -1)}`;

export const constants = await (await fetch(`${BASE}assets/constants.json`)).json();

export class ServiceError extends Error {
  constructor(message, status, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function token() {
  // A tab that was asleep, or on another site, hears of a sign-out only here.
  if (sessionStorage.getItem(SIGNED_OUT) !== localStorage.getItem(SIGNED_OUT))
    sessionStorage.removeItem(TOKEN);
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);
}

export function keepToken(secret, remember) {
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(TOKEN, secret);
  const mark = localStorage.getItem(SIGNED_OUT);
  if (mark) sessionStorage.setItem(SIGNED_OUT, mark);
}

export function forgetToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
  sessionStorage.removeItem(SIGNED_OUT);
}

export function signOutEverywhere() {
  forgetToken();
  localStorage.setItem(SIGNED_OUT, randomKey());
}

export const onSignOutElsewhere = (listener) =>
  addEventListener("storage", (event) => event.key === SIGNED_OUT && listener());

let rights;
export const canWrite = () => rights?.access !== "read-only";

/** Ask what the token allows, once for each token. */
export async function learnRights(signal) {
  const secret = token();
  if (!secret) rights = null;
  else if (rights?.secret !== secret) rights = { secret, ...(await get("access", {}, signal)) };
}

/** A template tag that makes each value one segment of a path. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function withQuery(route, query = {}) {
  const given = Object.entries(query)
    .filter(([, value]) => value != null && value !== "")
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value ?? ""]));
  return given.length ? `${route}?${new URLSearchParams(given)}` : route;
}

export const address = (route, query) => withQuery(`${BASE}v1/${route}`, query);

// Ids and seeds have 64 bits, and a JavaScript number would round them.
const parse = (text) =>
  JSON.parse(text, (key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value,
  );

const authorization = (secret) => (secret ? { Authorization: `Bearer ${secret}` } : {});
const unreachable = () => new ServiceError("the service cannot be reached", 0, "unreachable");

function errorFrom(status, text) {
  try {
    const { detail, code } = JSON.parse(text);
    return new ServiceError(detail, status, code);
  } catch {
    return new ServiceError(`the service answered with status ${status}`, status, "failed");
  }
}

export async function request(method, route, { query, body, signal, key, secret = token() } = {}) {
  const headers = {
    ...authorization(secret),
    ...(body && { "Content-Type": "application/json" }),
    ...(key && { "Idempotency-Key": key }),
  };
  let response;
  try {
    response = await fetch(address(route, query), { method, headers, signal, body: JSON.stringify(body) });
  } catch (error) {
    throw signal?.aborted ? error : unreachable();
  }
  if (!response.ok) throw errorFrom(response.status, await response.text());
  return response;
}

async function json(response) {
  const body = await response.text().catch((error) => {
    throw error.name === "AbortError" ? error : unreachable();
  });
  return parse(body);
}

// `crypto.randomUUID` needs HTTPS or loopback.
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const unanswered = new Map();
addEventListener("popstate", () => unanswered.clear());

/** Call `send` with an idempotency key. While this page has no answer to a request, it keeps its key. */
async function once(identity, send) {
  const name = JSON.stringify(identity);
  if (!unanswered.has(name)) unanswered.set(name, randomKey());
  try {
    const answer = await send(unanswered.get(name));
    unanswered.delete(name);
    return answer;
  } catch (error) {
    if (error.status >= 400 && error.status < 500) unanswered.delete(name);
    throw error;
  }
}

export const get = (route, query, signal) => request("GET", route, { query, signal }).then(json);
export const post = (route, body, query) =>
  once([route, body, query], (key) => request("POST", route, { body, query, key }).then(json));
export const patch = (route, body) => request("PATCH", route, { body }).then(json);
export const remove = (route, query) => request("DELETE", route, { query });

/** Upload a graph's `file`, and any table of its `vertices`. */
export function upload({ file, vertices }, options, onProgress, signal) {
  const query = { ...options, filename: file.name };
  const files = [file, vertices].map((each) => each && [each.name, each.size, each.lastModified]);
  return once([query, files], (key) => sendFiles(file, vertices, query, key, onProgress, signal));
}

// Only XMLHttpRequest tells how much of a body has been sent.
function sendFiles(file, vertices, query, key, onProgress, signal) {
  const form = new FormData();
  form.append("file", file);
  if (vertices) form.append("vertices", vertices);
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const call = new XMLHttpRequest();
    call.open("POST", address("graphs", query));
    const headers = { ...authorization(token()), "Idempotency-Key": key };
    for (const [name, value] of Object.entries(headers)) call.setRequestHeader(name, value);
    call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = () =>
      call.status === 201 ? resolve(parse(call.response)) : reject(errorFrom(call.status, call.response));
    call.onerror = () =>
      reject(new ServiceError(`${file.name} could not be read, or not be sent`, 0, "unreachable"));
    call.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => call.abort());
    call.send(form);
  });
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
export const isActive = (record) =>
  ["importing", "waiting", "queued", "running", "cancelling"].includes(record.state);
export const isTemporary = (error) => [0, 502, 503, 504].includes(error.status);

/** Pass each new state of a record to `show`, or null while the service is unreachable, until it ends. */
export async function poll(route, show, signal) {
  for (;;) {
    const interval = pause(0.5);
    try {
      const record = await get(route, { wait: 0.5 }, signal);
      if (!isActive(record)) return record;
      show(record);
    } catch (error) {
      if (!isTemporary(error)) throw error;
      show(null);
    }
    await interval;
  }
}
