// Files that are dropped or pasted, and the verdicts on them.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { assertAccessible, confirm, launch, open, scratch, serve } from "./support.mjs";

const XID = "2026-03-02T14:00:00 kernel: NVRM: Xid (PCI:0000:18:00): 79, GPU has fallen off the bus.\n";
const folder = scratch();
let browser;

before(async () => (browser = await launch()));
after(() => browser.close());

async function give(t, files) {
  const server = await serve(t);
  const { page, trouble } = await open(browser, `${server.url}/explain`);
  t.after(() => page.close().then(() => assert.deepEqual(trouble, [])));
  const chosen = typeof files === "string" ? files : Object.entries(files).map(([name, text]) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) }));
  await page.locator("input[type=file]").setInputFiles(chosen);
  await page.locator(".answer").waitFor();
  return page;
}

function simulate(name, ...flags) {
  execFileSync("walkdown", ["sim", "--out", join(folder, name), "--hosts", "4", "--gpus-per-host", "2", ...flags]);
  execFileSync("tar", ["-czf", `${name}.tar.gz`, name], { cwd: folder });
  return [join(folder, `${name}.tar.gz`), JSON.parse(spawnSync("walkdown", ["explain", "--json", join(folder, name)]).stdout)];
}

test("a drop with an empty and an unknown file is one upload, which can be described, found and deleted", async (t) => {
  const page = await give(t, { "empty.log": "", "dmesg.txt": XID, "notes.txt": "ask Ana\n" });
  assert.match(await page.innerText(".answer"), /gpu\.lost/);
  for (const name of ["empty.log", "notes.txt"]) await page.locator("details", { hasText: "Not read in full" }).getByText(name).waitFor();

  await page.getByText("Give it a name").click();
  for (const [label, value] of [["Name", "last night"], ["Host", "node77"], ["Time zone", "Europe/Berlin"]]) await page.getByLabel(label, { exact: true }).fill(value);
  await page.getByRole("button", { name: "Save" }).click();
  await page.locator(".answer", { hasText: /since 2026-03-02 13:00:00 UTC.*Drain\s*node77/s }).waitFor();
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Ticket" }).click()]);
  assert.equal(file.suggestedFilename(), "last-night.md");

  await page.getByRole("searchbox", { name: "Search" }).fill("node77");
  await page.keyboard.press("Enter");
  await page.getByRole("table", { name: "Events" }).getByText("fallen off the bus").waitFor();

  await page.getByRole("link", { name: "Explain files" }).click();
  await page.getByRole("link", { name: "last night" }).waitFor();
  assert.equal(await page.getByRole("table", { name: "Uploads" }).locator("tbody tr").count(), 1);
  await page.getByRole("button", { name: "delete last night" }).click();
  await confirm(page, "Delete last night");
  await page.getByText("Nothing has been uploaded.").waitFor();
  await assertAccessible(page);
});

test("each of two causes has its action and its share of the slowdown, and an upload's GPU is found", async (t) => {
  const [archive, { findings }] = simulate("two", "--fault", "gpu.thermal", "--fault", "link.errors");
  const causes = findings.filter(({ role }) => role === "root_cause");
  assert.equal(causes.length, 2);
  const page = await give(t, archive);
  const terminal = spawnSync("walkdown", ["explain", archive], { encoding: "utf8" }).stdout.match(/^Do .*/m)[0];
  for (const { action, cause } of causes) {
    assert.ok((await page.innerText(".answer")).includes(action) && terminal.includes(action), action);
    await page.getByRole("region", { name: "Slowdown" }).locator("li", { hasText: cause }).getByText(/of it|cannot be measured/).waitFor();
  }
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Bundle" }).click()]);
  assert.equal(file.suggestedFilename(), "job-4471.tar.gz");
  await page.getByRole("searchbox", { name: "Search" }).fill(causes.find(({ cause }) => cause === "gpu.thermal").part.slice("gpu/".length));
  await page.keyboard.press("Enter");
  await page.locator("figure", { hasText: "GPU temperature" }).waitFor();
});

test("on a phone, each chart has two times, and a table keeps its sentences on the screen", async (t) => {
  const page = await give(t, simulate("hot", "--fault", "gpu.memory")[0]);
  await page.setViewportSize({ width: 360, height: 800 });
  await page.addInitScript(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
      if (/\d:\d/.test(text)) (this.canvas.times ??= new Set()).add(text);
      fillText.call(this, text, ...place);
    };
  });
  await page.locator(".chain .suspect a").click();
  await page.waitForFunction(() => document.querySelector("canvas") && [...document.querySelectorAll("canvas")].every(({ times }) => times?.size >= 2));
  const events = page.getByRole("group", { name: "Events" });
  assert.ok(await events.evaluate(({ scrollWidth, clientWidth }) => scrollWidth <= clientWidth));
});

test("a failed job's pages lead with its error, apart from echoes and clean-up, and show its attempts", async (t) => {
  const timeout = (rank) => `[rank${rank}]: RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.1]:2345${rank}`;
  const log = ["[rank2]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", timeout(0), timeout(1), "srun: error: n1: task 0: Exited with exit code 1", ""];
  const sacct = ["JobID|State|Start|End|NodeList", "77|NODE_FAIL|2026-03-02T10:00:00|2026-03-02T11:00:00|n2", "77|FAILED|2026-03-02T12:00:00|2026-03-02T14:00:00|n1", ""];
  const page = await give(t, { "slurm-77.out": log.join("\n"), "sacct.txt": sacct.join("\n") });
  for (const next of ["job 77", "Explain"]) {
    const errors = page.getByRole("region", { name: "Errors" });
    await errors.locator(".quote.origin", { hasText: "CUDA out of memory" }).waitFor();
    await errors.getByText("Echoes (2)").click();
    await errors.locator(".quote.echo", { hasText: /closed by peer.*1 more like it/s }).waitFor();
    await errors.getByText(/^Clean-up/).waitFor();
    const bars = await page.getByRole("region", { name: "Attempts" }).locator("i").evaluateAll((all) => all.map(({ style }) => [style.marginLeft, style.width]));
    assert.deepEqual(bars, [["0%", "25%"], ["50%", "50%"]]);
    await page.getByRole("link", { name: next, exact: true }).click();
    await page.waitForURL(next === "Explain" ? /explain/ : /\/job/);
  }
  await assertAccessible(page);
});
