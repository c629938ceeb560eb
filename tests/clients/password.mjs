// Signs in to the console by password, reads a file that another server holds, and makes a token, which it prints.
// tests/accounts.rs runs this with the server's address, a name and its password.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { join } from "node:path";
import { chromium } from "playwright-core";

const [url, name, password] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: process.env.YMEM_CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const page = await browser.newPage({ locale: "en-US", viewport: { width: 1000, height: 560 } });
const problems = [];
page.on("pageerror", (error) => problems.push(error.stack));
const picture = async (view) =>
  process.env.YMEM_SCREENSHOTS && page.screenshot({ path: join(process.env.YMEM_SCREENSHOTS, `${view}.png`) });

try {
  await page.goto(`${url}#/search?q=walrus`);
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("the name or the password is wrong").waitFor();
  await picture("password");
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");

  await page.getByText('Source "away" is left out').waitFor();
  await picture("sites");
  await page.locator(".hit a", { hasText: "Branch plan" }).first().click();
  await page.locator("article.document mark", { hasText: "walrus" }).waitFor();

  await page.goto(`${url}#/connect`);
  await page.getByRole("button", { name: "Make my token" }).click();
  const token = await page.getByText(/^eyJ/).textContent();
  await picture("own-token");
  assert.deepEqual(problems, []);
  process.stdout.write(token);
} finally {
  await browser.close();
}
