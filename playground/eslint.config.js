import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["vendor/codemirror.js", "vendor/uplot.js"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "always", { null: "ignore" }], "prefer-const": "error" } },
  { files: ["src/**", "test/**"], languageOptions: { globals: globals.browser } },
  { files: ["test/**", "vendor/renew.js"], languageOptions: { globals: globals.node } },
];
