// Bundles the report, the web interface and the API's description, and writes them as the C++ file that
// src/report/web_assets.h declares.
import { readFile, writeFile } from "node:fs/promises";
import process from "node:process";
import { build } from "esbuild";

const EMBEDDED_PACKAGES = ["preact", "uplot"];

// Every report holds a copy of these packages, so it holds their licences too.
const licences = await Promise.all(EMBEDDED_PACKAGES.map((name) => readFile(`node_modules/${name}/LICENSE`, "utf8")));

const common = { bundle: true, minify: true, target: "es2020", outdir: "out", write: false };
const pages = await build({
  ...common,
  entryPoints: ["src/report.tsx", "src/history.tsx", "src/app.tsx"],
  banner: { js: `/*! Includes ${EMBEDDED_PACKAGES.join(" and ")}:\n\n${licences.join("\n")}*/` },
});
const api = await build({ ...common, entryPoints: ["src/api/openapi.ts"], format: "esm" });
const { description } = await import(`data:text/javascript,${encodeURIComponent(api.outputFiles[0].text)}`);

const output = (name) => pages.outputFiles.find((file) => file.path.endsWith(name)).text;
const assets = {
  ReportScript: output("report.js"),
  ReportStyle: output("report.css"),
  HistoryScript: output("history.js"),
  HistoryStyle: output("history.css"),
  AppScript: output("app.js"),
  AppStyle: output("app.css"),
  OpenApiDescription: JSON.stringify(description),
};
const definitions = Object.entries(assets).map(([name, text]) => `std::string_view ${name}() { return R"walkdown(${text})walkdown"; }\n`);
await writeFile(process.argv[2], `#include "report/web_assets.h"\nnamespace walkdown::inline report {\n${definitions.join("")}}\n`);
