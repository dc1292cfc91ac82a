import js from "@eslint/js";
import typescript from "typescript-eslint";

// Of Node, and of the page in which a test evaluates its functions.
const TEST_GLOBALS = ["fetch", "URL", "document", "axe", "DataTransfer", "File", "getComputedStyle", "sessionStorage", "scrollY", "CanvasRenderingContext2D"];

export default [
  js.configs.recommended,
  ...typescript.configs.strict,
  { files: ["test/*.mjs"], languageOptions: { globals: Object.fromEntries(TEST_GLOBALS.map((name) => [name, "readonly"])) } },
];
