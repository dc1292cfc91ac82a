// Bundles src/report.tsx and its styles, and writes them as the C++ file that src/report/web_assets.h declares.
import { readFile, writeFile } from "node:fs/promises";
import process from "node:process";
import { build } from "esbuild";

const EMBEDDED_PACKAGES = ["preact", "uplot"];

// Every report holds a copy of these packages, so it holds their licences too.
const licences = await Promise.all(EMBEDDED_PACKAGES.map((name) => readFile(`node_modules/${name}/LICENSE`, "utf8")));

const { outputFiles } = await build({
  entryPoints: ["src/report.tsx"],
  bundle: true,
  minify: true,
  target: "es2020",
  outdir: "out",
  write: false,
  banner: { js: `/*! Includes ${EMBEDDED_PACKAGES.join(" and ")}:\n\n${licences.join("\n")}*/` },
});

function definition(name, extension) {
  const { text } = outputFiles.find((file) => file.path.endsWith(extension));
  return `std::string_view ${name}() { return R"walkdown(${text})walkdown"; }\n`;
}

await writeFile(
  process.argv[2],
  `#include "report/web_assets.h"\nnamespace walkdown {\n${definition("ReportScript", ".js")}${definition("ReportStyle", ".css")}}\n`,
);
