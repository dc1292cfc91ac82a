// The web interface on servers that are empty, locked, gone, behind a proxy, or large.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { beside, eventually, freePort, launch, open, scratch, sendMetrics, serve } from "./support.mjs";

const folder = scratch();
let browser;

before(async () => (browser = await launch()));
after(() => browser.close());

test("an empty server says what is missing, and one that has gone says how old the page is", async (t) => {
  const server = await serve(t);
  const { page, trouble } = await open(browser, server.url);
  for (const [path, says] of [
    ["live", "No sFlow or IPFIX has arrived"],
    ["topology", "knows of no host or switch"],
    ["storage", "No disk or mount reported"],
    ["search?q=x", "Nothing matches"],
    ["incidents/", "No incident is recorded"],
    ["incidents", "No incident is recorded"],
    ["fleet", "No GPU telemetry has arrived"],
    ["runs/", "Wrap a test in walkdown run"],
    ["no/such/page", "There is no page at this address"],
    ["incidents/7", "Not found: there is no incident 7"],
    ["job?id=7", "Not found: neither the fleet nor an upload has a job 7"],
    ["", "No GPU telemetry has arrived"],
  ]) {
    await page.goto(`${server.url}/${path}`);
    await page.getByText(says).first().waitFor();
  }
  await server.stop();
  assert.match(await page.getByRole("alert").innerText(), /the server does not answer\. What follows is from \d\d:\d\d/);
  assert.deepEqual(trouble, []);
});

test("a page says that it is loading until its answer comes", async (t) => {
  const server = await serve(t);
  const { page } = await open(browser, `${server.url}/explain`);
  const held = new Promise((resolve) => page.route("**/api/v1/storage*", resolve));
  await page.getByRole("link", { name: "Storage" }).click();
  const route = await held;
  assert.equal(await page.getByRole("status").textContent(), "Loading…");
  await route.continue();
  await page.getByRole("status").waitFor({ state: "detached" });
});

test("a dropped archive is explained, and each kind of token is asked for when it is needed", async (t) => {
  for (const kind of ["read", "ingest", "admin"]) writeFileSync(join(folder, kind), `${kind}-token-0123456789\n`);
  const server = await serve(t, { tokens: { read_file: join(folder, "read"), ingest_file: join(folder, "ingest"), admin_file: join(folder, "admin") } });
  const { page, trouble } = await open(browser, server.url);
  const give = async (asked, token) => {
    await page.getByRole("alert").filter({ hasText: asked }).waitFor();
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };
  await give("needs a read token", "wrong");
  await give("the token is not known", "read-token-0123456789");
  await page.getByText("No GPU telemetry has arrived").waitFor();

  execFileSync("walkdown", ["sim", "--out", join(folder, "case"), "--fault", "gpu.thermal", "--hosts", "4", "--gpus-per-host", "2"]);
  execFileSync("tar", ["-czf", "case.tar.gz", "case"], { cwd: folder });
  const dataTransfer = await page.evaluateHandle((bytes) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(bytes)], "case.tar.gz"));
    return transfer;
  }, [...readFileSync(join(folder, "case.tar.gz"))]);
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await give("needs an ingest token", "ingest-token-0123456789");
  await page.locator(".answer", { hasText: "gpu.thermal" }).waitFor();
  await page.locator(".chain .suspect a").click();
  await page.locator("figure", { hasText: "GPU temperature" }).waitFor();

  const headers = { Authorization: "Bearer admin-token-0123456789" };
  await server.call("/api/v1/files?name=dmesg.txt&host=node06", `${new Date().toISOString()} node06 kernel: NVRM: Xid (PCI:0000:18:00): 79, GPU has fallen off the bus.\n`, headers);
  const { url } = await eventually(async () => (await server.call("/api/v1/incidents?role=all", undefined, headers)).incidents[0], "no incident opened");
  await page.goto(url);
  await page.getByText("Acknowledge, silence, resolve or reopen").click();
  await page.getByLabel("Your name").fill("on-call");
  await page.getByRole("button", { name: "Acknowledge", exact: true }).click();
  await give(/says: this route needs an admin token/, "typo-1");
  await give("the token is not known; this route needs an admin token", "typo-2");
  await page.getByRole("alert").filter({ hasText: "not known" }).waitFor();
  await page.getByRole("button", { name: "Acknowledge", exact: true }).click();
  await give(/says: this route needs an admin token/, "admin-token-0123456789");
  await page.getByText("Acknowledged by on-call until").waitFor();
  assert.deepEqual(await page.evaluate(() => sessionStorage.getItem("walkdown.tokens").split("\n")), ["admin", "ingest", "read"].map((kind) => `${kind}-token-0123456789`));

  await page.getByRole("button", { name: "Forget token" }).click();
  await page.getByRole("alert").filter({ hasText: "needs a read token" }).waitFor();
  assert.deepEqual(trouble, []);
});

test("it works behind nginx under a prefix, with or without its last slash", async (t) => {
  const address = `127.0.0.1:${await freePort()}`;
  const prefix = `http://${address}/walkdown`;
  const server = await serve(t, { external_url: prefix });
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder};`).join(" ");
  const location = `location /walkdown { rewrite ^/walkdown/?(.*) /$1 break; proxy_pass ${server.url}; proxy_set_header Host $http_host; }`;
  writeFileSync(join(folder, "nginx.conf"), `daemon off; master_process off; pid ${folder}/pid; events {} http { access_log off; ${temporary} server { listen ${address}; ${location} } }`);
  await beside(t, `${prefix}/healthz`, "nginx", "-e", "stderr", "-c", join(folder, "nginx.conf"));

  const { page } = await open(browser, `${prefix}?state=ok`);
  await page.getByText("No GPU telemetry has arrived").waitFor();
  assert.equal(page.url(), `${prefix}/?state=ok`);
  await page.getByRole("link", { name: "Incidents" }).click();
  await page.getByText("No incident is recorded").waitFor();
  await page.goto(`${prefix}/explain/`);
  await page.getByLabel("Text to explain").fill("op@n1:~$ dmesg\n[9.0] NVRM: Xid (PCI:0000:18:00): 79, GPU has fallen off the bus.\n");
  await page.getByRole("button", { name: "Explain the text" }).click();
  await page.locator(".chain .suspect a").click();
  await page.getByRole("table", { name: "Events" }).getByText("fallen off the bus").waitFor();
  assert.ok(page.url().startsWith(`${prefix}/part?`));
});

test("at 10,000 GPUs the blind host comes first, and any other is a few keys away", async (t) => {
  const server = await serve(t, { expected_hosts: "node[0000-1250]" });
  const hosts = Array.from({ length: 1250 }, (_, i) => `node${String(i).padStart(4, "0")}`);
  const slots = [...Array(8).keys()];
  const leafOf = (host, gpu) => `leaf${8 * Math.floor(host / 32) + gpu}`;
  const cables = hosts.flatMap((host, i) => slots.map((gpu) => `"${host}":"eth${gpu}" -- "${leafOf(i, gpu)}":"swp${i % 32}";`));
  await server.call("/api/v1/files?name=topology.dot", `graph fabric {\n${cables.join("\n")}\n}\n`);
  const samples = hosts.flatMap((Hostname) => slots.map((gpu) => ["DCGM_FI_DEV_GPU_UTIL", { Hostname, gpu: String(gpu) }, 97]));
  await sendMetrics(server, new Date(Date.now() + 600_000).toISOString(), samples);

  const { page, trouble } = await open(browser, server.url);
  await page.getByText("on a fleet of 10,000 GPUs").waitFor();
  assert.match(await page.locator(".cards li").first().innerText(), /node1250.*blind.*No data has arrived/s);
  assert.ok((await page.locator("*").count()) < 3000);
  await page.getByLabel("Name").fill("0777");
  await page.locator(".cards li:only-child", { hasText: "node0777" }).waitFor();

  await page.getByRole("link", { name: "Topology" }).click();
  await page.getByText("0 of 10,000 links are drawn").waitFor();
  await page.getByLabel("Device").selectOption("host/node0777");
  await page.getByRole("table", { name: "Links" }).getByRole("link", { name: /leaf199:swp9~node0777/ }).waitFor();
  assert.deepEqual(trouble, []);
});
