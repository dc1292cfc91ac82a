// After simulated faults have come and gone, each page still shows what their incidents name.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { assertDescribed, eventually, launch, open, start } from "./support.mjs";

const FAULTS = ["link.flap", "nvlink.down", "gpu.memory", "switch.down", "storage.slow"];
const incidents = {};
let browser;
let demo;

before(async () => {
  browser = await launch();
  demo = await start("demo", "--live", "--speed", "40", ...[...FAULTS, "gpu.thermal"].flatMap((fault) => ["--fault", fault]));
  for (const cause of [...FAULTS, "gpu.thermal"]) {
    const { id } = await eventually(async () => (await demo.call(`/api/v1/incidents?cause=${cause}`)).incidents.at(-1), `no incident of ${cause}`);
    incidents[cause] = await demo.call(`/api/v1/incidents/${id}`);
  }
});

after(async () => {
  await browser?.close();
  await demo?.stop();
});

async function openPart(t, cause) {
  const { page, trouble } = await open(browser, incidents[cause].url);
  t.after(() => page.close().then(() => assert.deepEqual(trouble, [])));
  await page.locator(".chain .suspect a").first().click();
  await page.getByRole("table", { name: "Incidents" }).getByRole("link", { name: `${incidents[cause].id}: ` }).waitFor();
  return page;
}

test("a part has its incident, its events and the chart of its fault", async (t) => {
  const gpu = await openPart(t, "gpu.memory");
  await gpu.getByRole("table", { name: "Events" }).getByText("Xid").first().waitFor();
  await gpu.locator("figure", { hasText: "uncorrectable ECC errors, so far" }).locator("output", { hasText: /^[1-9]$/ }).first().waitFor();
  const nvlink = await openPart(t, "nvlink.down");
  await nvlink.locator("figure", { hasText: "NVLink" }).locator("canvas").first().waitFor();
  const leaf = await openPart(t, "switch.down");
  await leaf.locator("figure", { hasText: /links that are up.*far ends/ }).locator("canvas").waitFor();
});

test("Explain and the topology keep the incident's job and time", async (t) => {
  const { job, part, id } = incidents["link.flap"];
  const page = await openPart(t, "link.flap");
  await page.getByRole("link", { name: "Explain", exact: true }).click();
  await page.locator(".heading").getByRole("link", { name: job.replace("/", " ") }).waitFor();
  await page.locator(".answer", { hasText: "link.flap" }).waitFor();
  await page.goBack();
  await page.getByRole("link", { name: "topology", exact: true }).click();
  const first = page.getByRole("table", { name: "Links" }).locator("tbody tr").first();
  await first.getByText(`incident ${id}`).waitFor();
  await first.getByRole("link", { name: part.slice("link/".length) }).click();
  await page.getByText(`as it was in incident ${id}`).waitFor();
});

test("the topology of a past time marks the GPU of an NVLink, in UTC, and its links keep that time", async (t) => {
  const { opened, host, id } = incidents["nvlink.down"];
  const inBerlin = `${new Date(Date.parse(opened) + 7200_000).toISOString().slice(0, 19)}+02:00`;
  const { page } = await open(browser, `${demo.url}/topology?at=${inBerlin}`);
  t.after(() => page.close());
  await page.locator(".device.fault", { hasText: host.slice("host/".length) }).waitFor();
  await page.getByRole("img", { name: "NVLinks" }).locator(".device.fault").waitFor();
  await page.getByRole("table", { name: "Incidents" }).getByRole("link", { name: `${id}: ` }).waitFor();
  assert.equal(await page.textContent(".scrubber time"), `${opened.slice(0, 10)} ${opened.slice(11, 19)} UTC`);
  await page.getByRole("table", { name: "Links" }).locator("tbody tr").last().getByRole("link").first().click();
  await page.locator("h2", { hasText: new RegExp(`Events.* to ${opened.slice(0, 10)} ${opened.slice(11, 16)}`) }).waitFor();
});

test("storage shows an ended job's requests in its time, and no later job's slow disk", async (t) => {
  const slowest = async (job) => Math.max(...(await assertDescribed(demo, `/api/v1/storage?job=${job}`, "Storage")).devices.map(({ mean }) => mean));
  const [early, slow] = [incidents["link.flap"].job, incidents["storage.slow"].job].map((job) => job.slice("job/".length));
  assert.ok((await slowest(slow)) > 3 * (await slowest(early)));
  const { page } = await open(browser, `${demo.url}/storage`);
  t.after(() => page.close());
  await page.getByLabel("Job", { exact: true }).fill(early);
  await page.getByRole("button", { name: "Filter" }).click();
  await page.getByText(`on the hosts of job ${early} while it ran`).waitFor();
  assert.deepEqual(new Set(await page.getByRole("table", { name: "Latency by job" }).getByRole("link").allTextContents()), new Set([early]));
});

test("every id in a verdict is found", async (t) => {
  const { page } = await open(browser, demo.url);
  t.after(() => page.close());
  const ids = new Set(Object.values(incidents).flatMap(({ verdict }) => [verdict.job, ...verdict.findings.flatMap(({ part, chain }) => [part, ...chain.map((hop) => hop.part)])]));
  for (const id of ids) assert.ok((await demo.call(`/api/v1/search?q=${encodeURIComponent(id)}`)).results.some(({ part, exact }) => exact && part === id), id);
  for (const [typed, found] of [[incidents["link.flap"].part], ["rank/4472/3"], ["node04:9400", "host/node04"]]) {
    await page.getByRole("searchbox", { name: "Search" }).fill(typed);
    await page.keyboard.press("Enter");
    await page.locator(".facts code", { hasText: found ?? typed }).waitFor();
  }
  await page.goto(`${demo.url}/search?q=incident 1`);
  await page.waitForURL(`${demo.url}/incidents/1`);
});
