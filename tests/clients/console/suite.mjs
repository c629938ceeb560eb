// Gives a file of tests its own server, and ends that and the browser with them.

import { after, test } from "node:test";
import { browser, visit } from "./browser.mjs";
import { serve } from "./site.mjs";

/** `check` is a test with a page. */
export async function suite(files) {
  const site = await serve(files);
  after(() => browser.close().then(site.stop));
  const check = (name, work, { skip, ...options } = {}) => test(name, { skip }, () => visit(site.url, work, options));
  return { site, check };
}
