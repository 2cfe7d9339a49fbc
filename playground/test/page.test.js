// The page in headless Chromium, against the servers that `.ci/playground` starts.
// With SCREENSHOTS set to a folder, it leaves pictures there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

/** @import { Page } from "playwright-core" */

const { NITROX = "", OPEN_URL = "", GUARDED_URL = "", CHROMIUM, SCREENSHOTS } = process.env;
const DAY = "timestamp >= now() - INTERVAL 1 DAY AND timestamp < now()";
const MARKUP = `<img src="/x" onerror="alert(1)"><b>bold</b>`;

const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/**
 * A test that also fails on any uncaught error, breach of the page's policy, or request to another origin.
 * @param {string} name
 * @param {string} url
 * @param {(page: Page) => Promise<void>} steps
 */
function visit(name, url, steps) {
  test(name, async () => {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      permissions: ["clipboard-read", "clipboard-write"],
    });
    /** @type {string[]} */
    const faults = [];
    context.on("weberror", (error) => faults.push(String(error.error())));
    context.on("request", (request) => request.url().startsWith(`${url}/`) || faults.push(request.url()));
    context.on(
      "console",
      (line) => line.type() === "error" && !/status of (4\d\d|503)/.test(line.text()) && faults.push(line.text()),
    );
    context.setDefaultTimeout(20_000);
    const page = await context.newPage();
    try {
      await page.goto(url);
      await steps(page);
    } finally {
      await page.unrouteAll({ behavior: "ignoreErrors" });
      await context.close();
      assert.deepEqual(faults, []);
    }
  });
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function photograph(page, name) {
  for (const colorScheme of SCREENSHOTS ? /** @type {const} */ (["dark", "light"]) : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${SCREENSHOTS}/${name}-${colorScheme}.png` });
  }
}

/**
 * @param {Page} page
 * @param {string} text
 */
async function write(page, text) {
  await page.getByRole("textbox", { name: "SnQL" }).press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

/** @param {Page} page */
async function cells(page) {
  await page.locator("#result[aria-busy=false] .table td").first().waitFor();
  return page.locator("#result .table td").allTextContents();
}

/**
 * @param {Page} page
 * @param {string} text
 */
async function run(page, text) {
  await write(page, text);
  await page.keyboard.press("ControlOrMeta+Enter");
  return cells(page);
}

/** @param {Page} page */
async function pickPageViews(page) {
  await page.locator("#result[aria-busy=false] > *").first().waitFor();
  await page.locator("#entities").selectOption("page_views");
  await cells(page);
}

/**
 * @param {string} path
 * @param {object} body
 */
async function post(path, body) {
  const response = await fetch(OPEN_URL + path, { method: "POST", body: JSON.stringify(body) });
  assert.ok(response.ok, await response.text());
}

visit("an entity opens on a chart, each group has a line, and a query is explained", OPEN_URL, async (page) => {
  await pickPageViews(page);
  await page.locator(".chart canvas").waitFor();
  await page.locator(".part", { hasText: "duration_ms" }).getByText("How long the page took to load.").waitFor();
  await page.getByLabel("$time_zone").fill("Europe/Berlin");
  await run(
    page,
    `MATCH (page_views)
SELECT count() AS views, round(avg(duration_ms)) AS mean_ms BY time, path
WHERE site_id = $site_id
  AND timestamp >= toStartOfHour(now()) - INTERVAL 23 HOUR AND timestamp < toStartOfHour(now())
GRANULARITY 3600 TIMEZONE $time_zone FILL`,
  );
  await page.locator(".chart", { hasText: "Europe/Berlin" }).locator("canvas").waitFor();
  assert.deepEqual((await page.locator(".u-label").allTextContents()).sort(), [
    "/",
    "/blog",
    "/checkout",
    "/docs",
    "/pricing",
    "time",
  ]);
  await photograph(page, "query");
  const latest = await page.locator(".u-value").allTextContents();
  await page.getByRole("button", { name: "mean_ms" }).click();
  assert.notDeepEqual(await page.locator(".u-value").allTextContents(), latest);

  await page.getByRole("button", { name: "Explain" }).click();
  await page.locator("#explain .step", { hasText: /^SQLSELECT .*Europe\/Berlin.* FROM .*page_views/s }).waitFor();
  await photograph(page, "explain");
});

visit("the editor completes names, and underlines a mistake where it is", OPEN_URL, async (page) => {
  await pickPageViews(page);
  await write(page, "MATCH (page_views)\nSELECT concat('😀😀', contry)");
  assert.equal(await page.locator(".cm-lintRange-error").textContent(), "contry");
  assert.match(await page.locator("#mistake").innerText(), /did you mean `country`/);
  await page.keyboard.type(", dur");
  const offered = page.getByRole("option", { name: /^duration_ms/ });
  await offered.waitFor();
  await photograph(page, "editor");
  await offered.click();
  assert.match(await page.locator(".cm-content").innerText(), /, duration_ms$/);

  await write(page, "MATCH (");
  await page.keyboard.type("transac");
  await page.getByRole("listbox").getByRole("option", { name: "transactions", exact: true }).click();
  await page.locator(".part", { hasText: "finish_ts" }).waitFor();
});

visit("values stay text and keep their digits, and a link brings a query back", OPEN_URL, async (page) => {
  const site = "18446744073709551615";
  const view = { site_id: site, ts: Date.now() / 1000 - 60, visitor: "0".repeat(32), duration_ms: 1 };
  await post("/ingest/page_views", { ...view, request: { path: MARKUP } });
  await pickPageViews(page);
  await page.getByLabel("$site_id").fill(site);
  const query = `MATCH (page_views) SELECT count() AS \`${MARKUP}\` BY site_id, path, time WHERE site_id = $site_id AND ${DAY}`;
  const shown = await run(page, query);
  assert.deepEqual(shown.slice(0, 2), [site, MARKUP]);
  await page.locator(".u-label", { hasText: MARKUP }).waitFor();
  assert.equal(await page.locator("main img, main b").count(), 0);

  await page.getByRole("button", { name: "Copy link" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  const other = await page.context().newPage();
  await other.goto(link);
  await other.getByText("Opened from a link").waitFor();
  await other.getByRole("button", { name: "Run" }).click();
  assert.deepEqual(await cells(other), shown);
  assert.deepEqual(await run(other, `MATCH (events) SELECT divide(0, count()) WHERE project_id = 999 AND ${DAY}`), [
    "NaN",
  ]);
});

visit("the status page shows lag, dead letters and subscriptions", OPEN_URL, async (page) => {
  await post("/ingest/page_views?invalid=dead-letter", { site_id: "<b>1</b>" });
  const query = "MATCH (page_views) SELECT count() AS views BY path";
  await post("/web/page_views/subscriptions", { site_id: 1, time_window: 60, resolution: 1, query });
  // These servers have no Kafka, so a consumer's metrics are added to theirs.
  await page.route("**/metrics", async (route) => {
    const labels = '{storage="page_views",topic="page-views",partition="3"}';
    const body = `${await (await route.fetch()).text()}nitrox_lag_messages${labels} 1250\nnitrox_lag_seconds${labels} 7\n`;
    await route.fulfill({ body });
  });
  await page.getByRole("button", { name: "Status" }).click();
  await page.getByRole("region", { name: "Subscriptions" }).getByText(query).waitFor();
  await page.getByRole("region", { name: "Dead letters" }).getByText("<b>1</b>").waitFor();
  const lag = await page.getByRole("region", { name: "Lag" }).locator("td").allTextContents();
  assert.deepEqual(lag, ["page_views", "page-views", "3", "1,250", "7 s"]);
  await photograph(page, "status");
});

visit("it asks for a token, and shows a tenant only what is its own", GUARDED_URL, async (page) => {
  /** @param {string} token */
  const enter = async (token) => {
    await page.getByPlaceholder("Paste a token").fill(token);
    await page.getByRole("button", { name: "Use token" }).click();
  };
  await enter("a.b.c");
  await page.getByText("the token is refused").waitFor();
  await photograph(page, "token");
  const flags = ["token", "--dataset", "web", "--tenant", "site_id=2", "--scope", "query", "--scope", "subscribe"];
  const token = execFileSync(NITROX, flags, { encoding: "utf8" }).trim();
  await enter(token);
  await cells(page);
  assert.deepEqual(await page.locator("#entities option").allTextContents(), ["page_views"]);
  assert.deepEqual(await run(page, `MATCH (page_views) SELECT groupUniqArray(site_id) WHERE ${DAY}`), ["[2]"]);
  assert.ok(!page.url().includes(token));
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("OpenAPI").click()]);
  assert.equal(download.suggestedFilename(), "openapi.json");

  await page.getByRole("button", { name: "Status" }).click();
  for (const name of ["Lag", "Dead letters"]) {
    await page.getByRole("region", { name }).getByText("lacks the scope `admin`").waitFor();
  }
  await page.getByRole("region", { name: "Subscriptions" }).getByText("No query is registered").waitFor();

  await page.getByRole("button", { name: "Token", exact: true }).click();
  await page.getByRole("button", { name: "Forget token" }).click();
  await page.getByRole("dialog").waitFor();
  assert.equal(await page.locator("#result td, #entities option").count(), 0);
});
