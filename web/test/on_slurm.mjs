// The page of remediation, against a real Slurm. tests/integration/test_remediate_slurm.py starts that and the server.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { after, before, test } from "node:test";
import { assertAccessible, confirm, doubleClick, eventually, launch, open, serverAt, slowNetwork } from "./support.mjs";

const [url, folder] = process.argv.slice(2);
const server = serverAt(url);
let browser;
let page;
let orders;

const button = (name) => page.getByRole("button", { name, exact: true });
const stage = () => page.getByLabel("Stage", { exact: true });
const held = () => [...execFileSync("scontrol", ["--oneliner", "show", "reservation"], { encoding: "utf8" }).matchAll(/ Nodes=(\S+)/g)].map(([, node]) => node).sort().join();
const holds = (nodes) => eventually(() => held() === nodes, `Slurm does not hold ${nodes}`);
const recorded = async (what) => (await server.call("/api/v1/remediation/history")).entries.filter((entry) => entry.what === what).length;

async function report(nodeName) {
  const event = { agent: "monitor", checkName: "Xid79", isFatal: true, recommendedAction: "RESTART_BM", nodeName, generatedTimestamp: new Date().toISOString() };
  await server.call("/api/v1/health-events", JSON.stringify({ events: [event] }));
  const waiting = async () => (await server.call("/api/v1/remediation")).plans.find(({ host, needs_approval }) => host === nodeName && needs_approval);
  return (await eventually(waiting, `no plan waits for ${nodeName}`)).id;
}

before(async () => {
  browser = await launch();
  ({ page } = await open(browser, `${url}/remediation`));
  orders = await slowNetwork(page);
});

after(() => browser.close());

test("arming is confirmed by name, and the list then opens on the stage in force", async () => {
  await page.getByLabel("Your name").fill("ana");
  await stage().selectOption("drain");
  await doubleClick(page, button("Arm"));
  assert.deepEqual(orders, []);
  await confirm(page, "Arm drain");
  await page.getByText("Set by ana").waitFor();
  await page.reload();
  assert.equal(await stage().inputValue(), "drain");
  assert.ok(await button("Arm").isDisabled());
});

test("a double click approves once, and nothing moves", async () => {
  const [first, second] = [await report("n1"), await report("n2")];
  await page.reload();
  await button(`approve plan ${second}`).waitFor();
  const places = () => page.locator(".orders button").evaluateAll((all) => all.map((one) => [one.value, one.getBoundingClientRect().x, one.getBoundingClientRect().y + scrollY]));
  const before = await places();
  orders.length = 0;
  await doubleClick(page, button(`approve plan ${first}`));
  assert.ok(await button(`approve plan ${second}`).isDisabled());
  assert.deepEqual(await places(), before);
  await holds("n1");
  await eventually(() => button(`return plan ${first}`).isEnabled(), "the page did not follow");
  assert.deepEqual(await places(), before);
  assert.deepEqual(orders, [`remediation/plans/${first}/approve`]);
  await button(`approve plan ${second}`).click();
  await holds("n1,n2");
});

test("the page says until when the breaker cannot be reset", async () => {
  await button(`approve plan ${await report("n3")}`).click();
  await page.getByText(/It cannot be reset, since plan \d+ would trip it again: 2 nodes taken out .* It can be reset from \d{4}-/).waitFor();
  assert.ok(await button("Reset the breaker").isDisabled());
  await assert.rejects(server.call("/api/v1/remediation/reset-breaker", JSON.stringify({ owner: "ana" })), /It can be reset from/);
  assert.equal(await recorded("breaker tripped"), 1);
});

test("a cancelled plan's fault stays on the page with a retry, and a reset then holds", async () => {
  const rowOf = (node) => page.getByRole("table", { name: "Plans" }).getByRole("row").filter({ hasText: node });
  for (const node of ["n3", "n2"]) {
    await rowOf(node).getByRole("button", { name: "cancel" }).click();
    await confirm(page, `Cancel the plan for ${node}`);
    await rowOf(node).getByText("The fault is still there").waitFor();
  }
  await button("Reset the breaker").click();
  await page.locator(".tiles .ok", { hasText: "closed" }).waitFor();
  await rowOf("n2").getByRole("button", { name: "retry" }).click();
  await rowOf("n2").getByText("the repair stage is not armed").waitFor();
  await rowOf("n2").getByRole("button", { name: "return" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Back" }).click();
  assert.equal(await recorded("return"), 0);
  await rowOf("n2").getByRole("button", { name: "return" }).click();
  await confirm(page, "Return n2");
  await holds("n1");
  await page.getByRole("table", { name: "Ledger" }).getByText("returned by hand, by ana").waitFor();
  assert.equal(await recorded("breaker tripped"), 1);
});

test("a step down is in force while scontrol hangs", async (t) => {
  writeFileSync(join(folder, "hang"), "");
  t.after(() => rmSync(join(folder, "hang")));
  await eventually(() => existsSync(join(folder, "hanging")), "no round asked Slurm");
  await stage().selectOption("dry-run");
  await button("Arm").click();
  await page.getByText("Nothing is changed.").waitFor();
  // The call that hangs has not yet timed out.
  assert.equal((await server.call("/api/v1/remediation")).paused, null);
  await assertAccessible(page);
});
