// The menu of a result's files, each with what it is good for.

import { constants } from "../api.js";
import { fill, h, number } from "../dom.js";
import { nameAt } from "../levels.js";
import * as ui from "../widgets.js";

export function downloadMenu(result) {
  const list = h("ul", { class: "popup" });
  const menu = h("details", { class: "menu" }, h("summary", { class: "button primary" }, "Download"), list);
  const close = (event) => (event.key === "Escape" || !menu.contains(event.target)) && (menu.open = false);
  for (const type of ["pointerdown", "keydown", "focusin"])
    addEventListener(type, close, { signal: result.signal });
  result.place.watch(["level", "k"], () => fill(list, files(result)));
  return menu;
}

function files(result) {
  const { job, contents, scope } = result;
  const cut = scope.k != null;
  const confidence = !cut && contents.columns.includes("confidence");
  const columns = [confidence && "confidence", contents.attributes.includes("name") && "name"].filter(
    Boolean,
  );
  const rows = (query) =>
    result.address(cut ? `dendrogram/${scope.k}/assignments` : "assignments", query, columns);
  const fits = job.summary.vertices <= constants.excel_rows;

  function file(label, address, advice) {
    const problem = h("div");
    const link = address ? ui.download(label, address, undefined, problem) : h("strong", {}, label);
    return h("li", {}, link, h("small", {}, advice), problem);
  }
  const memberships = `tables/${nameAt(scope.level, "memberships")}`;
  return [
    fits
      ? file(
          "Excel workbook",
          rows({ format: "xlsx" }),
          "Ids stay as they are, as text. Best for any spreadsheet.",
        )
      : file("Excel workbook", null, `A sheet holds only ${number(constants.excel_rows)} vertices.`),
    file(
      "CSV for programs",
      rows({ format: "csv", exact: true }),
      "Ids exactly as they are, to join on. A spreadsheet would run one that begins with =, +, - or @.",
    ),
    file(
      "CSV for spreadsheets",
      rows({ format: "csv", bom: true }),
      "Accents open rightly, and an id that begins with =, +, - or @ gets an apostrophe before it.",
    ),
    file("Parquet", rows({ format: "parquet" }), "Exact, typed and compact."),
    !cut && [
      file("GraphML", result.address("export"), "The graph with its communities, for Cytoscape."),
      file("GEXF", result.address("export", { format: "gexf" }), "The same, coloured, for Gephi."),
      file(
        "Memberships",
        result.address(memberships, { format: fits ? "xlsx" : "parquet" }),
        "Every community that each vertex belongs to, with its share.",
      ),
    ],
    contents.tables.includes("merges") &&
      file(
        "Dendrogram",
        result.address("dendrogram", { format: "newick" }),
        "The whole tree, as Newick text.",
      ),
  ];
}
