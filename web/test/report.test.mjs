// Opens reports in Chromium. `./dev integration` puts walkdown on the PATH.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { launch } from "./support.mjs";

const folder = mkdtempSync(join(tmpdir(), "walkdown-report-"));
let browser;

before(async () => {
  browser = await launch();
  execFileSync("walkdown", ["sim", "--out", join(folder, "incident"), "--fault", "link.errors", "--hosts", "4"]);
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Opens the report on `source`. `trouble` gathers its errors and its requests. */
async function open(source, options = {}) {
  const report = join(folder, "report.html");
  assert.equal(spawnSync("walkdown", ["explain", join(folder, source), "--html", report]).status, 1);
  const page = await browser.newPage(options);
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("request", (request) => request.url().endsWith("report.html") || trouble.push(request.url()));
  await page.goto(`file://${report}`);
  return { page, trouble };
}

test("shows the verdict, the chain and each layer, and asks nothing of the network", async () => {
  const { page, trouble } = await open("incident");
  assert.match(await page.textContent("h1"), /slower since .* is corrupting frames/);
  assert.deepEqual(await page.locator(".chain small").allTextContents(), ["rank", "gpu", "nic", "port", "link · suspect", "optic · swap first"]);
  for (const title of ["step time", "RDMA sequence errors", "bad frames received"])
    await page.locator("figure", { hasText: title }).locator("canvas").waitFor();
  assert.deepEqual(trouble, []);
});

test("one cursor moves through every chart, by pointer and by keyboard", async () => {
  const { page } = await open("incident");
  const errors = page.locator("figure", { hasText: "bad frames received" });
  const area = page.locator("figure", { hasText: "step time" }).locator(".u-over");
  const { width } = await area.boundingBox();
  await area.hover({ position: { x: width * 0.15, y: 20 } });
  await errors.locator(".suspect output", { hasText: /^0\/s$/ }).waitFor();
  await area.hover({ position: { x: width * 0.8, y: 20 } });
  await errors.locator(".suspect output", { hasText: /^[1-9]/ }).waitFor();
  assert.equal(await errors.locator(".peers output").textContent(), "0/s");
  await page.getByRole("slider").press("Home");
  await page.waitForFunction(() => [...document.querySelectorAll(".cursor")].every((line) => line.style.left === "0%"));
  assert.match(await page.textContent("time"), /^13:50/);
});

test("log text stays text", async () => {
  const markup = "</script><!--<script><img src=x onerror=alert(1)>";
  writeFileSync(join(folder, "log"), `op@n1:~$ dmesg\n[9.0] Out of memory: Killed process 7 (${markup})\n`);
  for (const javaScriptEnabled of [true, false]) {
    const { page, trouble } = await open("log", { javaScriptEnabled });
    assert.ok((await page.innerText("body")).includes(markup));
    assert.equal(await page.locator("img").count(), 0);
    assert.deepEqual(trouble, []);
  }
});

test("fits a phone", async () => {
  const { page } = await open("incident", { viewport: { width: 380, height: 800 }, colorScheme: "dark" });
  await page.locator("canvas").first().waitFor();
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 380);
});

test("a chart with one value draws it", async () => {
  const { page } = await open("incident");
  const report = join(folder, "report.html");
  const lone = (_, start, text) => {
    const data = JSON.parse(text);
    const chart = { ...data.charts.find(({ group }) => group === "gpu"), values: [5], median: [], low: [], high: [] };
    return `${start}${JSON.stringify({ ...data, times: data.times.slice(0, 1), charts: [chart] })}</script>`;
  };
  writeFileSync(report, readFileSync(report, "utf8").replace(/(<script[^>]* id="data"[^>]*>)(.*?)<\/script>/s, lone));
  await page.reload();
  await page.waitForFunction(() => {
    const canvas = document.querySelector("canvas");
    const pixels = canvas?.width ? canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data : [];
    return pixels.some((red, i) => i % 4 === 0 && red > 150 && pixels[i + 2] < 50);
  });
});
