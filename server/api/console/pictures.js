// Pages of PDFs and pictures, as images.

import { getOriginal } from "./api.js";
import { h } from "./dom.js";
import { hasDownloads } from "./health.js";

const THUMBNAIL_PIXELS = 240;
/** The server reads the whole file from its share for each, so few are asked for at once. */
const AT_ONCE = 2;

/** @type {(source: string, path: string) => boolean} */
export const hasPages = (source, path) => hasDownloads(source) && /\.(pdf|png|jpe?g|bmp|tiff?|webp)$/i.test(path);

/** @type {(bytes: Blob, description: string) => HTMLImageElement} */
export function image(bytes, description) {
  const src = URL.createObjectURL(bytes);
  return h("img", { src, alt: description, onload: () => URL.revokeObjectURL(src) });
}

/** @type {WeakMap<Element, Query>} */
const wanted = new WeakMap();
/** Those that are on the screen and have no image yet. @type {Set<Element>} */
const waiting = new Set();
let running = 0;

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) waiting.add(target);
    else waiting.delete(target);
  }
  for (let more = AT_ONCE - running; more > 0; more--) work();
});

async function work() {
  running++;
  for (const holder of waiting) {
    waiting.delete(holder);
    if (!holder.isConnected) continue;
    watcher.unobserve(holder);
    // A thumbnail is an extra. Opening the file says why there is none.
    const page = await getOriginal("page", wanted.get(holder) ?? {}).catch(() => undefined);
    if (page) holder.replaceChildren(image(page.bytes, ""));
  }
  running--;
}

/** It is loaded when it comes into view. @type {(source: string, path: string, page?: string, size?: number) => HTMLElement} */
export function thumbnail(source, path, page, size = THUMBNAIL_PIXELS) {
  const holder = h("span", { class: "thumbnail" });
  wanted.set(holder, { source, path, page, size });
  watcher.observe(holder);
  return holder;
}
