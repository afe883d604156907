// Files from the service: links that download one, and pictures.

import { address, request } from "../api.js";
import { h } from "../dom.js";
import { onAction } from "./common.js";

/**
 * Return a link to a file, which gets the name that the service gives it. The file is fetched, since a plain
 * link would neither carry the token nor show a refusal, which goes into `problems`.
 */
export function download(label, route, query, problems) {
  async function save() {
    const response = await request("GET", route, { query });
    // The browser spools a large body to disk as it arrives. Reading the stream here would take more memory.
    const content = await response.blob().catch(() => {
      throw new Error("The download broke off before its end, or the browser has no room for it.");
    });
    const href = URL.createObjectURL(content);
    h("a", { href, download: filenameOf(response) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const properties = { class: "button", href: address(route, query), download: true };
  return h("a", { ...properties, onclick: onAction(save, problems) }, label);
}

function filenameOf(response) {
  const disposition = response.headers.get("Content-Disposition") ?? "";
  const [, name] = disposition.match(/filename\*=UTF-8''(.+)/) ?? disposition.match(/filename="(.+)"/) ?? [];
  return decodeURIComponent(name ?? "");
}

export async function picture(route, description, signal, query) {
  const source = URL.createObjectURL(await (await request("GET", route, { query, signal })).blob());
  signal.addEventListener("abort", () => URL.revokeObjectURL(source));
  const files = ["svg", "png"].map((format) => download(format.toUpperCase(), route, { ...query, format }));
  const caption = h("figcaption", { class: "row" }, h("span", { class: "muted grow" }, description), files);
  return h("figure", {}, h("img", { src: source, alt: description }), caption);
}
