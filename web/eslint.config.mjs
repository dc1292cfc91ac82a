import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.strict,
  { files: ["test/*.mjs"], languageOptions: { globals: { document: "readonly" } } },
];
