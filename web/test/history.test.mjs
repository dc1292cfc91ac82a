// The history as a file and as a page, and feedback on an incident.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { assertAccessible, assertDescribed, eventually, launch, open, sendMetrics, start } from "./support.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";
const folder = mkdtempSync(join(tmpdir(), "walkdown-history-"));
let browser;

before(async () => (browser = await launch()));
after(() => browser.close().then(() => rmSync(folder, { recursive: true })));

test("the report draws losses and hosts, and asks nothing of the network", async () => {
  const at = (hour) => new Date(Date.UTC(2026, 2, 1, hour)).toISOString();
  const rows = Array.from({ length: 800 }, (_, i) => {
    const [host, hour] = [i % 8, 3 * Math.floor(i / 8)];
    return `${i + 1}|${i % 3 ? `user${i % 7}` : MARKUP}|${host === 5 && i % 3 === 1 ? "NODE_FAIL" : "COMPLETED"}|${at(hour)}|${at(hour + 2)}|n${host}|gres/gpu=8`;
  });
  const report = join(folder, "history.html");
  execFileSync("walkdown", ["history", "--html", report], { input: ["JobID|User|State|Start|End|NodeList|AllocTRES", ...rows, ""].join("\n") });
  const page = await browser.newPage();
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("request", (request) => request.url().endsWith("history.html") || trouble.push(request.url()));
  await page.goto(`file://${report}`);
  assert.equal(await page.textContent(".exclude"), "--exclude=n5");
  assert.equal(await page.locator(".losses rect").count(), 13);
  assert.equal(await page.locator(".host-map svg").count(), 8);
  assert.equal(await page.textContent(".host-map .lemon"), "n5");
  await page.getByLabel("Group by").selectOption("user");
  await page.getByRole("table", { name: "Groups" }).getByText(MARKUP).waitFor();
  await assertAccessible(page);
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(trouble, []);
});

test("the server's page leads to the job, and feedback reaches the page of remediation", async (t) => {
  const server = await start("serve", "--data", join(folder, "data"));
  t.after(() => server.stop());
  const now = new Date().toISOString();
  await sendMetrics(server, now, [["DCGM_FI_DEV_GPU_UTIL", { Hostname: "n1", gpu: "0" }, 100]]);
  await server.call("/api/v1/files?name=sacct.txt", `JobID|User|State|Start|End|NodeList|AllocTRES\n77|bo|RUNNING|${now}|Unknown|n1|gres/gpu=8\n`);
  await server.call("/api/v1/files?name=dmesg&host=n1", `${now} n1 kernel: NVRM: Xid (PCI:0000:9a:00): 79, pid=1, GPU has fallen off the bus.\n`);
  await eventually(async () => (await server.call("/api/v1/incidents")).incidents.length === 1, "no incident");
  await server.call("/api/v1/incidents/1/resolve", JSON.stringify({ owner: "ana" }));

  const { page, trouble } = await open(browser, `${server.url}/incidents/1`);
  await page.getByText("Record the true cause").click();
  await page.getByLabel("Recorded by").fill("ana");
  await page.getByLabel("True cause").fill("gpu.lost");
  await page.getByLabel("What was found").fill(MARKUP);
  await page.getByRole("button", { name: "Record", exact: true }).click();
  await page.getByText("Marked right by ana").waitFor();
  await assertAccessible(page);
  assert.equal(await page.locator("img").count(), 0);
  await page.getByRole("link", { name: "Remediation" }).click();
  await page.getByRole("table", { name: "Precision" }).getByText("gpu.lost").waitFor();

  await page.getByRole("link", { name: "History" }).click();
  await page.getByRole("table", { name: "Jobs" }).getByRole("link", { name: "77" }).waitFor();
  await assertAccessible(page);
  await page.getByLabel("user", { exact: true }).fill("nobody");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.getByText("The filters keep none").waitFor();
  assert.deepEqual(trouble, []);
  await assertDescribed(server, "/api/v1/history", "History");
  await assertDescribed(server, "/api/v1/precision", "Precision");
});
