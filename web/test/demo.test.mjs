// The web interface on the simulated fleet, while a link corrupts frames.
import { Validator } from "@seriousme/openapi-schema-validator";
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { assertAccessible, assertDescribed, eventually, launch, open, sendLog, sendMetrics, sendSpan, settled, start } from "./support.mjs";

let browser;
let demo;
let incident;

before(async () => {
  browser = await launch();
  demo = await start("demo", "--live", "--fault", "link.errors", "--speed", "3");
  const named = async () => (await demo.call("/api/v1/incidents")).incidents.find(({ cause }) => cause === "link.errors");
  incident = await eventually(named, "no incident opened");
});

after(async () => {
  await browser?.close();
  await demo?.stop();
});

test("an alert's link leads hop by hop to the optic", async () => {
  const { page, trouble } = await open(browser, incident.url);
  assert.match(await page.textContent("h1"), /is corrupting frames/);
  for (const [column, chart] of [["Job and NCCL", "time in a collective"], ["NIC and RDMA", "RDMA sequence errors"], ["Fabric and switch", "bad frames received"]])
    await page.locator(".columns > div", { hasText: column }).locator("figure", { hasText: chart }).locator("canvas").first().waitFor();
  assert.match(await page.innerText(".answer"), /Do not drain node0\d, node0\d, node0\d/);
  await page.getByText(/^Ruled out/).waitFor();

  for (const kind of ["rank", "gpu", "nic", "port", "link"]) {
    await page.locator(".chain a", { has: page.locator("small", { hasText: new RegExp(`^${kind}`) }) }).click();
    await page.locator(".chain [aria-current=true] small", { hasText: kind }).waitFor();
  }
  await page.goto(incident.url);
  await page.getByRole("link", { name: /optic · swap first/ }).click();
  const faded = page.locator("#optics table").first().locator("tr", { has: page.locator(".badge.fault") });
  assert.match(await faded.innerText(), /^3\s.*dBm, under -3\.9/s);
  assert.deepEqual(trouble, []);
  await page.close();
});

test("the ticket and the bundle name the same link", async () => {
  const { page } = await open(browser, incident.url);
  const download = async (name) => {
    const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name }).click()]);
    return file.path();
  };
  const ticket = readFileSync(await download("Ticket"), "utf8");
  assert.ok(ticket.includes(`| Part | \`${incident.part}\` |`));
  for (const row of ["A: transmit", "A: receive", "B: transmit", "B: receive"]) assert.match(ticket, new RegExp(`End ${row} power .* \`-?\\d.*low under`));
  const explained = spawnSync("walkdown", ["explain", "--json", await download("Bundle")]);
  assert.equal(JSON.parse(explained.stdout).findings[0].part, incident.part);
  await page.close();
});

test("the keyboard alone gets from the fleet to a job's late rank and its verdict", async () => {
  const { page, trouble } = await open(browser, demo.url);
  await settled(page);
  await page.keyboard.press("/");
  await page.keyboard.type("run-4471");
  await page.keyboard.press("Enter");
  const rows = page.locator(".heat tbody tr");
  await rows.nth(15).waitFor();
  const late = await rows.filter({ has: page.locator('path.level-4:not([d=""])') }).locator("a").allTextContents();
  const { verdict } = await demo.call(`/api/v1/incidents/${incident.id}`);
  assert.ok(late.includes(verdict.findings[0].chain[0].part.split("/")[2]) && late.length <= 4, late.join());
  await page.locator(".log li", { hasText: "iteration" }).first().waitFor();
  await page.locator(".trace summary").first().press("Enter");
  await page.locator(".span", { hasText: "all_reduce" }).first().waitFor();

  await page.getByRole("button", { name: "Skip to the content" }).press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.locator("h1", { hasText: "is corrupting frames" }).waitFor();
  assert.deepEqual(trouble, []);
  await page.close();
});

test("the topology marks the link, outlines the job, and goes back in time by URL", async () => {
  const { page, trouble } = await open(browser, `${demo.url}/topology?job=4471&colour=errors&at=${incident.updated}`);
  const marked = page.locator(".wire.job-yes", { has: page.locator("text", { hasText: `incident ${incident.id}` }) });
  await marked.locator("title", { hasText: incident.part.slice("link/".length) }).waitFor({ state: "attached" });
  assert.ok((await page.locator(".wire.job-no").count()) >= 4);
  await page.getByLabel("Device").selectOption("host/node01");
  await page.locator(".device", { hasText: "GPU 3" }).waitFor();
  await page.getByRole("slider").press("Home");
  await page.getByText("Job 4471 did not run at that time.").waitFor();
  await page.reload();
  await page.getByText("Job 4471 did not run at that time.").waitFor();
  assert.deepEqual(trouble, []);
  await page.close();
});

test("Live's figures follow the present again once the pointer has left", async () => {
  const { page } = await open(browser, `${demo.url}/live`);
  const slider = page.getByRole("slider");
  const behind = async () => slider.evaluate(({ max, value }) => max - value);
  await page.locator(".u-over").first().hover({ position: { x: 20, y: 20 } });
  await eventually(async () => (await behind()) > 10, "the cursor did not follow the pointer");
  await page.getByRole("heading", { name: "Live" }).hover();
  await eventually(async () => (await behind()) === 0, "the cursor stayed in the past");
  await page.close();
});

test("every page is accessible in both themes, and fits a phone", async () => {
  const paths = ["", "incidents/", `incidents/${incident.id}`, "job?id=4471", `part?id=${incident.part}`, "live", "topology?device=host/node01", "storage", "search?q=node", "explain"];
  for (const path of paths) {
    const { page, trouble } = await open(browser, `${demo.url}/${path}`);
    await assertAccessible(page);
    assert.deepEqual(trouble, []);
    await page.close();
  }
});

test("the API's description is valid OpenAPI, and true of every answer", async () => {
  const description = await demo.call("/api/v1/openapi.json");
  assert.deepEqual(await new Validator().validate(JSON.parse(JSON.stringify(description))), { valid: true });
  await demo.call("/api/v1/evidence?name=dmesg.txt", "[9.0] Out of memory: Killed process 7 (python)\n");
  const queries = { explain: "job=4471", report: `incident=${incident.id}`, job: "job=4471", part: `part=${incident.part}`, topology: "host=node01", search: "q=node" };
  let checked = 0;
  for (const [path, { get }] of Object.entries(description.paths)) {
    const reference = get?.responses[200].content["application/json"]?.schema?.$ref;
    if (!reference || /(runs|profiles)\/{id}/.test(path)) continue;
    await assertDescribed(demo, `${path.replace("{id}", incident.id)}?${queries[path.replace("/api/v1/", "")] ?? ""}`, reference.split("/").pop());
    ++checked;
  }
  assert.equal(checked, 24);
});

test("text from labels, logs and spans stays text", async () => {
  const markup = `"'><img src=x onerror=alert(1)><script>alert(2)</script>&amp;?#%`;
  const host = "<img src=x onerror=alert(3)>";
  const job = `j${markup}`;
  const { now } = await demo.call("/api/v1/fleet");
  await sendMetrics(demo, now, [["DCGM_FI_DEV_GPU_UTIL", { Hostname: host, gpu: "0", modelName: markup, hpc_job: job, ci_run: markup, pod: markup }, 90]]);
  await sendLog(demo, { "host.name": host, "job.id": job }, markup);
  await sendLog(demo, { "host.name": host, "log.file.path": "/var/log/kern.log" }, `${now.slice(0, 19)},000000+00:00 NVRM: Xid (PCI:0000:18:00): 79, GPU has fallen off the bus.`);
  await sendSpan(demo, now, { "job.id": job }, markup);

  const { page, trouble } = await open(browser, demo.url);
  const shows = async (where, text) => {
    await page.locator(where, { hasText: text }).first().waitFor();
    assert.equal(await page.locator("img, main script").count(), 0);
  };
  await shows(".cards li", host);
  await page.getByRole("table", { name: "Running jobs" }).getByRole("link", { name: job }).click();
  await shows("h1", job);
  await shows(".log li", markup);
  await shows(".trace summary", markup);
  await page.getByRole("link", { name: host }).first().click();
  await shows("h1", host);
  await page.getByRole("link", { name: "Explain", exact: true }).click();
  await shows("h1", `${host} fell off the bus`);
  await page.getByRole("link", { name: "Topology", exact: true }).click();
  await shows(".device", host);
  await page.getByRole("searchbox", { name: "Search" }).fill("<img src=x");
  await page.keyboard.press("Enter");
  await shows("td", markup);
  assert.deepEqual(trouble, []);
  await page.close();
});
