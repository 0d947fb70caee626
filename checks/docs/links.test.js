import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { allPages, anchors, linkTargets, read, ROOT } from "./markdown.js";

const LINKS = allPages().flatMap((page) =>
  linkTargets(page)
    .filter((target) => !/^[a-z]+:/.test(target))
    .map((target) => {
      const [path, anchor] = target.split("#");
      return { page, target, anchor, file: path ? join(dirname(page), path) : page };
    }),
);

const exists = (file) => existsSync(join(ROOT, file));

test("every relative link leads to a file, and to a heading if it names one", () => {
  assert.ok(LINKS.some(({ anchor }) => anchor));
  const broken = LINKS.filter(({ file, anchor }) => !exists(file) || (anchor && !anchors(file).includes(anchor)));
  assert.deepEqual(broken.map(({ page, target }) => `${page}: ${target}`), []);
});

test("every page can be reached from the README", () => {
  const reached = new Set(["README.md"]);
  for (const from of reached) {
    for (const { page, file } of LINKS) if (page === from) reached.add(file);
  }
  assert.deepEqual(allPages().filter((page) => !reached.has(page)), []);
});

test("every page that the code names exists", () => {
  const named = ["src", "tests/integration", "checks", "benches", "explorer", "examples"]
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => `${folder}/${name}`))
    .filter((file) => /\.(rs|js|html)$/.test(file))
    .flatMap((file) => Array.from(read(file).matchAll(/\bdocs\/[\w/-]+\.md/g), ([page]) => ({ file, page })));
  assert.ok(named.length > 0);
  assert.deepEqual(named.filter(({ page }) => !exists(page)), []);
});
