// The pages of test runs, on real runs of a real program.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { assertAccessible, assertDescribed, launch, open, scratch, serve, start } from "./support.mjs";

test("a CI job's id leads to its comparison, and the flame graph marks the function", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "walkdown-runs-"));
  const server = await start("serve", "--data", join(folder, "data"));
  const browser = await launch();
  t.after(() => Promise.all([browser.close(), server.stop()]).then(() => rmSync(folder, { recursive: true })));
  const workload = join(folder, "workload");
  const name = "<img src=x onerror=alert(1)>";
  execFileSync("gcc", ["-O0", "-fno-omit-frame-pointer", "-o", workload, "../tests/integration/workload.c"]);
  for (let job = 300; job <= 308; ++job) {
    const command = ["sh", "-c", `echo '${name}'; exec "$@"`, "sh", workload, "30", job < 308 ? "30" : "900"];
    execFileSync("walkdown", ["run", "--test", name, "--server", server.url, "--", ...command], { env: { PATH: process.env.PATH, CI_JOB_ID: `job-${job}`, CI_COMMIT_SHA: `c${job}` } });
  }

  const { page, trouble } = await open(browser, `${server.url}/runs`);
  await page.locator(".tiles li.blind", { hasText: "NVLink above 90%" }).waitFor();
  await assertAccessible(page);
  await page.getByRole("searchbox", { name: "Search" }).fill("job-308");
  await page.keyboard.press("Enter");
  await page.locator(".log li", { hasText: name }).waitFor();
  await page.locator(".trace summary", { hasText: name }).waitFor();
  await page.getByRole("table", { name: "Runs" }).getByRole("link").first().click();
  assert.equal(await page.textContent(".outcome"), "code");
  await page.locator(".flame .grew", { hasText: "Multiply" }).waitFor();
  assert.equal(await page.locator(".flame .grew", { hasText: "Prepare" }).count(), 0);
  assert.equal(await page.locator(".bars a").count(), 9);
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "pprof" }).click()]);
  assert.ok(gunzipSync(readFileSync(await file.path())).includes("Multiply"));
  await assertAccessible(page);
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(trouble, []);

  const { runs } = await assertDescribed(server, "/api/v1/runs", "Runs");
  await assertDescribed(server, `/api/v1/runs/${runs[0].id}`, "RunDetail");
});

test("a run's log opens at its end as a terminal left it, and its figures read in their own terms", async (t) => {
  const server = await serve(t);
  const browser = await launch();
  t.after(() => browser.close());
  const results = join(scratch(), "results.json");
  const progress = String.raw`seq 300; for i in $(seq 4000); do printf '\r\033[32m%s of 4000 steps are done\033[0m' $i; done`;
  for (let run = 0; run <= 8; ++run) {
    const figures = [{ name: "tokens", unit: "tokens/s", value: run < 8 ? 1000.1 : 500.05 }, { name: "images", unit: "images/s", value: 33.3 }];
    writeFileSync(`${results}.made`, JSON.stringify(figures));
    execFileSync("walkdown", ["run", "--test", "speed", "--server", server.url, "--figures", results, "--", "sh", "-c", `${progress}; cp ${results}.made ${results}`]);
  }
  const { runs } = await server.call("/api/v1/runs");
  const { page } = await open(browser, `${server.url}/run?id=${runs[0].id}`);
  const figures = await page.getByRole("table", { name: "Figures" }).innerText();
  assert.match(figures, /tokens\s.*\s50% worse/);
  assert.match(figures, /images\s.*\snone/);
  assert.match(await page.textContent("h1"), /50% worse in tokens/);
  assert.match(await page.textContent(".log"), /\n300\n4000 of 4000 steps are done$/);
  assert.ok(await page.locator(".log").evaluate(({ scrollTop, scrollHeight, clientHeight }) => scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 1));
});
