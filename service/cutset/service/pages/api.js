// Calls to /v1. The token travels in a header and never in a cookie, so the browser adds no
// credential to a request that another site's page makes.

// Behind a proxy the service may be under a prefix, and another under the same host has its own token.
const BASE = new URL("..", import.meta.url).pathname;
const TOKEN = `cutset.token${BASE.slice(0, -1)}`;

export const constants = await (await fetch(`${BASE}assets/constants.json`)).json();

export class ServiceError extends Error {
  constructor(message, status, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export const token = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function keepToken(secret, remember) {
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(TOKEN, secret);
}

export function forgetToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
}

/** A template tag that makes each value one segment of a path. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function withQuery(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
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

export async function request(method, route, { query, body, signal, secret = token() } = {}) {
  const headers = { ...authorization(secret), ...(body && { "Content-Type": "application/json" }) };
  let response;
  try {
    response = await fetch(address(route, query), { method, headers, signal, body: JSON.stringify(body) });
  } catch (error) {
    throw signal?.aborted ? error : unreachable();
  }
  if (!response.ok) throw errorFrom(response.status, await response.text());
  return response;
}

const json = async (response) => parse(await response.text());
export const get = (route, query, signal) => request("GET", route, { query, signal }).then(json);
export const post = (route, body) => request("POST", route, { body }).then(json);
export const remove = (route, query) => request("DELETE", route, { query });

/** Upload a graph. Only XMLHttpRequest tells how much of a body has been sent. */
export function upload(file, options, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", address("graphs", { ...options, filename: file.name }));
    const headers = { ...authorization(token()), "Content-Type": "application/octet-stream" };
    for (const [name, value] of Object.entries(headers)) call.setRequestHeader(name, value);
    call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = () =>
      call.status === 201 ? resolve(parse(call.response)) : reject(errorFrom(call.status, call.response));
    call.onerror = () =>
      reject(new ServiceError(`${file.name} could not be read, or not be sent`, 0, "unreachable"));
    call.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => call.abort());
    call.send(file);
  });
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
export const isActive = (record) => ["importing", "queued", "running", "cancelling"].includes(record.state);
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
