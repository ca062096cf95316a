// Run from the repository's root, so that it covers JavaScript outside tests/ as well.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", "freshet-data/"] },
  js.configs.recommended,
  {
    languageOptions: { ecmaVersion: 2023, sourceType: "module", globals: globals.nodeBuiltin },
    rules: {
      "array-callback-return": "error",
      eqeqeq: "error",
      "no-shadow": "error",
      "no-throw-literal": "error",
      "no-unused-expressions": "error",
      "no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
