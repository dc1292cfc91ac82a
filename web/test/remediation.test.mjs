// The page of remediation, on a dry run that another monitor feeds.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { assertAccessible, assertDescribed, confirm, eventually, launch, open, sendMetrics, start } from "./support.mjs";

test("the funnel shows a dry run, and an order is refused with its reason", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "walkdown-remediation-"));
  writeFileSync(join(folder, "serve.yml"), "remediation: {interval: 200ms, gather: 1ms}");
  const server = await start("serve", "--data", join(folder, "data"), "--config", join(folder, "serve.yml"));
  const browser = await launch();
  t.after(() => Promise.all([browser.close(), server.stop()]).then(() => rmSync(folder, { recursive: true })));
  const markup = "<img src=x onerror=alert(1)>";
  await sendMetrics(server, new Date().toISOString(), ["n1", "n2", "n3"].map((Hostname) => ["DCGM_FI_DEV_GPU_TEMP", { Hostname, gpu: "0" }, 40]));
  const event = { agent: "monitor", checkName: markup, isFatal: true, recommendedAction: "RESTART_BM", generatedTimestamp: new Date().toISOString() };
  await server.call("/api/v1/health-events", JSON.stringify({ events: ["n1", "n2"].map((nodeName) => ({ ...event, nodeName })) }));
  await eventually(async () => (await server.call("/api/v1/remediation")).breaker.tripped, "the second node did not trip the breaker");

  const { page, trouble } = await open(browser, `${server.url}/remediation`);
  await page.locator(".funnel li", { hasText: /processed\s*2 faults/ }).waitFor();
  await page.locator(".funnel li", { hasText: /cordoned\s*1 fault/ }).waitFor();
  await page.locator(".tiles .fault", { hasText: "tripped" }).waitFor();
  await page.getByRole("table", { name: "Plans" }).getByText(markup).first().waitFor();
  await assertAccessible(page);
  await page.getByLabel("Your name").fill("ana");
  const stage = page.getByLabel("Stage", { exact: true });
  await stage.selectOption("drain");
  await page.getByRole("button", { name: "Arm", exact: true }).click();
  await confirm(page, "Arm drain");
  await page.getByRole("alert").getByText("arming is refused").waitFor();
  await stage.selectOption("cordon");
  await page.getByRole("button", { name: "Try again" }).click();
  await confirm(page, "Arm cordon");
  await page.getByRole("table", { name: "Ledger" }).getByText("refused to arm cordon, by ana").waitFor();
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(trouble, []);

  for (const [path, schema] of [["", "Remediation"], ["/plans", "Plans"], ["/history", "Ledger"], ["/report", "RemediationReport"]])
    await assertDescribed(server, `/api/v1/remediation${path}`, schema);
});
