// Line icons on a 16 by 16 grid.

const PATHS = {
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5L14 14",
  next: "M6 3.5L10.5 8L6 12.5",
  previous: "M10 3.5L5.5 8l4.5 4.5",
  close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  check: "M3.5 8.5l3 3l6-7",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  terminal: "M3 4.5L6.5 8L3 11.5M8.5 12H13",
  refresh: "M13.3 9.5a5.5 5.5 0 1 1-1.2-5.2L13.5 6M13.5 2.5V6H10",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  alert: "M8 3.5V9M8 12.3v.2",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3.2l2 1.3",
  dash: "M4.5 8h7",
  key: "M5 8a3 3 0 1 0 0 6a3 3 0 0 0 0-6M7.2 8.8L13.5 2.5M11.5 4.5l2 2",
  tray: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
};

/** @typedef {keyof typeof PATHS} IconName */

const SVG = "http://www.w3.org/2000/svg";

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
