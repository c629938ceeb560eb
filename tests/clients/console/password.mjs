// Signs in to the console by password, reads a file that another server holds, and makes a token, which it prints.
// tests/accounts.rs runs this with the server's address, a name and its password.

import { browser, inspect, shows, visit } from "./browser.mjs";

const [url, name, password] = process.argv.slice(2);
const work = async (page, open) => {
  await open("search?q=walrus");
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill("wrong");
  await page.keyboard.press("Enter");
  await shows(page, "the name or the password is wrong");
  await inspect(page, "en-light-password");
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");

  await shows(page, 'Source "away" is left out');
  await inspect(page, "en-light-sites");
  await page.locator(".hit a", { hasText: "Branch plan" }).first().click();
  await page.locator("article.document mark", { hasText: "walrus" }).waitFor();

  await open("connect");
  await page.getByRole("button", { name: "Make my token" }).click();
  process.stdout.write(await page.getByText(/^eyJ/).textContent());
  await inspect(page, "en-light-own-token");
};
await visit(url, work, { expected: /401/ }).finally(() => browser.close());
