// SPDX-License-Identifier: GPL-2.0-or-later
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, Dygraph: "readonly" } },
    rules: {
      // Classes are imported for their types too, which tsc sees and ESLint does not.
      "no-unused-vars": ["error", { varsIgnorePattern: "^[A-Z][a-z]" }],
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"]
        .map((property) => ({ property, message: "Names must stay text." }))],
      "max-len": ["error", 120],
      eqeqeq: "error",
      "prefer-const": "error",
      semi: "error",
    },
  },
];
