// Serves the dropdown example on loopback.

import { readFileSync } from "node:fs";

import { startHost } from "./catalogue.js";

const FILES = { "index.html": "text/html", "dropdown.css": "text/css", "dropdown.js": "text/javascript" };

export const example = (path) => new URL(`../../examples/${path}`, import.meta.url);

export async function startDropdownSite() {
  const host = await startHost();
  for (const [name, type] of Object.entries(FILES)) {
    host.files.set(`/${name}`, { type, body: readFileSync(example(`dropdown/${name}`)) });
  }
  return {
    close: host.close,
    /** The address of the page that asks this server. */
    pageFor(server) {
      const path = `/index.html?endpoint=${server.url}/graphql`;
      host.files.set(path, host.files.get("/index.html"));
      return host.url + path;
    },
  };
}
