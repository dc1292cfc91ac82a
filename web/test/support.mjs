// Starts Chromium and walkdown, on loopback. `./dev integration` puts walkdown on the PATH.
import Ajv from "ajv/dist/2020.js";
import axeCore from "axe-core";
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";

const PATIENCE_MS = 120_000;

export function launch() {
  return chromium.launch({ executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim() });
}

export async function eventually(check, what) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await pause(200)) {
    const result = await check();
    if (result) return result;
  }
  assert.fail(what);
}

/** Runs `walkdown serve` or `walkdown demo --live`. */
export async function start(...command) {
  const child = spawn("walkdown", [...command, "--json", "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(createInterface({ input: child.stdout }), "line"), exited]);
  assert.equal(typeof line, "string", `walkdown ${command.join(" ")} did not start`);
  const { url } = JSON.parse(line);
  const stop = async () => {
    child.kill();
    await exited;
  };
  return { ...serverAt(url), stop };
}

export function serverAt(url) {
  const call = async (path, body, headers = {}) => {
    const response = await fetch(url + path, { method: body === undefined ? "GET" : "POST", body, headers });
    const text = await response.text();
    assert.ok(response.ok, `${path}: ${text}`);
    return text && JSON.parse(text);
  };
  return { url, call };
}

/** It goes when the tests' process ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "walkdown-web-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return folder;
}

/** A server of the test's own. */
export async function serve(t, config = {}, ...flags) {
  const file = join(scratch(), "walkdown.yml");
  writeFileSync(file, JSON.stringify({ data: "data", ...config }));
  const server = await start("serve", "--config", file, ...flags);
  t.after(server.stop);
  return server;
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Runs another program for as long as the test, and waits until it answers at `url`. */
export async function beside(t, url, program, ...flags) {
  const child = spawn(program, flags, { stdio: "ignore" });
  const exited = once(child, "exit");
  t.after(() => child.kill() && exited);
  await eventually(() => fetch(url).catch(() => false), `${program} did not start`);
}

/** Gives each of the page's requests a round trip of 250 ms, and returns the list of the orders that it sends. */
export async function slowNetwork(page) {
  const orders = [];
  await page.route("**/api/**", async (route) => {
    if (route.request().method() !== "GET") orders.push(new URL(route.request().url()).pathname.replace("/api/v1/", ""));
    await pause(250);
    await route.continue().catch(() => undefined);
  });
  return orders;
}

/** Two clicks at one place, as far apart as a hand makes them. */
export async function doubleClick(page, button) {
  await button.click({ trial: true });
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await pause(120);
  }
}

export function confirm(page, name) {
  return page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
}

/** `trouble` gathers the page's errors, its dialogs, what its policy refused, and its requests to anywhere else. */
export async function open(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("dialog", (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
  page.on("console", (message) => message.text().startsWith("Failed to load resource") || trouble.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin === new URL(url).origin || trouble.push(request.url()));
  await page.goto(url);
  return { page, trouble };
}

export async function settled(page) {
  await page.waitForFunction(() => document.querySelector("main h1, main [role=alert]") && !document.querySelector("main [role=status].empty"));
}

/** In both themes, and at a phone's width. */
export async function assertAccessible(page) {
  await settled(page);
  await page.evaluate(axeCore.source);
  const backgrounds = new Set();
  for (const theme of ["light", "dark"]) {
    // A report has no choice of its own, and follows the system's.
    await (page.url().startsWith("file:") ? page.emulateMedia({ colorScheme: theme }) : page.getByLabel("Theme").selectOption(theme));
    await page.locator(`html[data-theme=${theme}]`).waitFor();
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    const { violations } = await page.evaluate(() => axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21aa"], preload: false }));
    assert.deepEqual(violations.map(({ id, nodes }) => `${page.url()} in ${theme}: ${id} at ${nodes[0].html}`), []);
  }
  assert.equal(backgrounds.size, 2);
  await page.setViewportSize({ width: 380, height: 800 });
  await eventually(() => page.evaluate(() => document.documentElement.scrollWidth <= 380), `${page.url()} is too wide`);
  assert.equal(await page.getByRole("alert").count(), 0, page.url());
}

/** The answer fits the named schema of the API's description, and has no member that the schema lacks. */
export async function assertDescribed(server, path, name) {
  const schema = JSON.stringify((await server.call("/api/v1/openapi.json")).components.schemas[name]);
  const closed = JSON.parse(schema, (_, value) => (value?.type === "object" && value.properties ? { ...value, additionalProperties: false } : value));
  const ajv = new Ajv({ validateFormats: false });
  const answer = await server.call(path);
  assert.ok(ajv.validate(closed, answer), `${path}: ${ajv.errorsText()}`);
  return answer;
}

const attributes = (labels) => Object.entries(labels).map(([key, value]) => ({ key, value: { stringValue: value } }));
const nanoseconds = (time) => `${Date.parse(time)}000000`;
const JSON_BODY = { "Content-Type": "application/json" };

/** Each sample is a metric's name, its labels and its value. */
export function sendMetrics(server, time, samples) {
  const metrics = samples.map(([name, labels, asDouble]) => ({ name, gauge: { dataPoints: [{ timeUnixNano: nanoseconds(time), asDouble, attributes: attributes(labels) }] } }));
  return server.call("/v1/metrics", JSON.stringify({ resourceMetrics: [{ scopeMetrics: [{ metrics }] }] }), JSON_BODY);
}

export function sendLog(server, labels, text) {
  const log = { resource: { attributes: attributes(labels) }, scopeLogs: [{ logRecords: [{ body: { stringValue: text } }] }] };
  return server.call("/v1/logs", JSON.stringify({ resourceLogs: [log] }), JSON_BODY);
}

export function sendSpan(server, time, labels, name) {
  const span = { traceId: "1".repeat(32), spanId: "2".repeat(16), name, startTimeUnixNano: nanoseconds(time), endTimeUnixNano: nanoseconds(time) };
  return server.call("/v1/traces", JSON.stringify({ resourceSpans: [{ resource: { attributes: attributes(labels) }, scopeSpans: [{ spans: [span] }] }] }), JSON_BODY);
}
