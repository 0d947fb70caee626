// Reads the project's Markdown pages: their code blocks, tables, links and headings.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));

const FENCED = /^ *```(\w*)\n(.*?)^ *```$/gms;

/** @param {string} path From the repository's root, as are all paths here. */
export const read = (path) => readFileSync(join(ROOT, path), "utf8");

export function allPages() {
  const manual = readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`);
  return [...readdirSync(ROOT), ...manual].filter((path) => path.endsWith(".md"));
}

/** @param {string} page */
export function codeBlocks(page) {
  return Array.from(read(page).matchAll(FENCED), ([, language, text]) => ({ language, text }));
}

/** @param {string} page */
const prose = (page) => read(page).replace(FENCED, "");

/** @param {string} page */
export function linkTargets(page) {
  return Array.from(prose(page).matchAll(/\]\(([^)\s]+)\)/g), ([, target]) => target);
}

/**
 * The anchors that GitHub makes of the page's headings.
 *
 * @param {string} page
 */
export function anchors(page) {
  const headings = Array.from(prose(page).matchAll(/^#+ (.*)$/gm), ([, heading]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\p{L}\p{N}_ -]/gu, "").replaceAll(" ", "-"));
}

/**
 * The cells of each row, in all of the page's tables whose header starts with these columns.
 *
 * @param {string} page
 * @param {string[]} columns
 */
export function tableRows(page, columns) {
  const tables = prose(page).split("\n\n").filter((part) => part.startsWith(`| ${columns.join(" | ")} |`));
  const lines = tables.flatMap((table) => table.trim().split("\n").slice(2));
  return lines.map((line) => line.split("|").slice(1, -1).map((cell) => cell.trim()));
}

/** @param {string} text */
export const codeSpans = (text) => Array.from(text.matchAll(/`([^`]+)`/g), ([, span]) => span);
