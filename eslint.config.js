import js from "@eslint/js";
import globals from "globals";

const pages = ["explorer/**", "examples/dropdown/**"];

export default [
  { ignores: ["target/", "agentdex-data/", ".venv/", ".venvs/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: pages, languageOptions: { globals: globals.node } },
  // Browser checks hand functions to the page, so they see both worlds.
  { files: [...pages, "checks/browser/**"], languageOptions: { globals: globals.browser } },
  {
    files: pages,
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "What agents supply must stay text.",
        })),
      ],
      "no-restricted-globals": [
        "error",
        ...["localStorage", "sessionStorage"].map((name) => ({
          name,
          message: "GraphiQL runs a CDN's scripts on this origin and could read it.",
        })),
      ],
    },
  },
];
