// The web interface while a filter drops a service's packets, and is removed again. No page is reloaded.
import assert from "node:assert/strict";
import { test } from "node:test";
import { launch, open, start } from "./support.mjs";

test("the ACL incident appears and clears, and Live shows its drops", async (t) => {
  const browser = await launch();
  t.after(() => browser.close());
  const demo = await start("demo", "--live", "--fault", "fabric.acl", "--speed", "5");
  t.after(demo.stop);
  const [fleet, live] = [await open(browser, demo.url), await open(browser, `${demo.url}/live`)];

  const listed = fleet.page.getByRole("table", { name: "Incidents" }).getByRole("link", { name: "Job chat4471-server" });
  assert.match(await listed.textContent(), /switch leaf0\d is dropping/);
  const detail = await open(browser, `${demo.url}/${await listed.getAttribute("href")}`);
  await detail.page.getByRole("status").getByText("open").waitFor();
  await live.page.getByRole("table", { name: "Drops" }).locator("tr", { hasText: /acl at leaf0\d.*node0\d\/mlx5_\d.*node0\d\/mlx5_\d/ }).waitFor();
  await live.page.locator("h2", { hasText: /of 20 GPUs, 18 idle/ }).waitFor();

  await listed.waitFor({ state: "detached" });
  await detail.page.getByRole("status").getByText("resolved").waitFor();
  await live.page.locator("h2", { hasText: /of 20 GPUs, 2 idle/ }).waitFor();
  await live.page.getByRole("table", { name: "Top flows" }).waitFor();
  assert.deepEqual([...fleet.trouble, ...live.trouble, ...detail.trouble], []);
});
