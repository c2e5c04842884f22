import js from "@eslint/js";
import html from "eslint-plugin-html";
import globals from "globals";

// Browsers load no modules from a file, so the viewer's files are plain scripts. Each lists what
// it takes from the others in a `global` comment, and what it offers in an `exported` one.
export default [
  { files: ["force.html"], plugins: { html } },
  {
    files: ["linkgraph/web/render/page.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: js.configs.recommended.rules,
  },
  {
    files: ["force.html", "linkgraph/viewer/**/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      strict: ["error", "global"],
      // A site's titles and URLs must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
