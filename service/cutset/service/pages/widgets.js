// The widgets that every page uses, under one name.

export * from "./widgets/common.js";
export * from "./widgets/files.js";
export * from "./widgets/tables.js";
