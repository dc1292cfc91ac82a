// Orders on an incident, over a slow network, with a real Alertmanager.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertAccessible, beside, confirm, doubleClick, eventually, freePort, launch, open, scratch, serve, slowNetwork } from "./support.mjs";

test("each order is recorded once, and can be taken back", async (t) => {
  const folder = scratch();
  const manager = `127.0.0.1:${await freePort()}`;
  writeFileSync(join(folder, "am.yml"), JSON.stringify({ route: { receiver: "none" }, receivers: [{ name: "none" }] }));
  await beside(t, `http://${manager}/-/ready`, "prometheus-alertmanager", `--config.file=${folder}/am.yml`, `--storage.path=${folder}`, `--web.listen-address=${manager}`, "--cluster.listen-address=");
  const server = await serve(t, { alertmanagers: [{ url: `http://${manager}` }] });
  const browser = await launch();
  t.after(() => browser.close());
  const alerts = (count) => eventually(async () => (await (await fetch(`http://${manager}/api/v2/alerts`)).json()).length === count, `Alertmanager does not have ${count} alerts`);
  await server.call("/api/v1/files?name=dmesg.txt&host=node06", `${new Date().toISOString()} node06 kernel: NVRM: Xid (PCI:0000:18:00): 79, GPU has fallen off the bus.\n`);
  await alerts(1);

  const { page, trouble } = await open(browser, `${server.url}/incidents/1`);
  const orders = await slowNetwork(page);
  const button = (name) => page.getByRole("button", { name, exact: true });
  await page.getByText("Acknowledge, silence, resolve or reopen").click();
  await page.getByLabel("Your name").fill("   ");
  await button("Acknowledge").click();
  await assert.rejects(server.call("/api/v1/incidents/1/acknowledge", JSON.stringify({ owner: "  ", for: "1h" })), /expected a name/);
  await page.getByLabel("Your name").fill("ana");
  const place = await button("Resolve").boundingBox();
  await doubleClick(page, button("Acknowledge"));
  await page.getByText("Acknowledged by ana until").waitFor();
  assert.deepEqual(await button("Resolve").boundingBox(), place);
  assert.deepEqual(orders, ["incidents/1/acknowledge"]);
  await button("Acknowledge").click();
  await button("Unacknowledge").click();

  await button("Silence").click();
  await alerts(0);
  await button("Unsilence").click();
  await alerts(1);
  await doubleClick(page, button("Resolve"));
  await confirm(page, "Resolve incident 1");
  await alerts(0);
  await button("Reopen").click();
  await alerts(1);
  const { history } = await server.call("/api/v1/incidents/1");
  const told = history.map(({ what }) => what.replace(/,? (until|by) .*/, ""));
  assert.deepEqual(told, ["opened", "acknowledged", "no longer acknowledged", "silenced", "no longer silenced", "resolved", "reopened"]);
  await assertAccessible(page);
  assert.deepEqual(trouble, []);
});
