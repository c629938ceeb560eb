// Follows the state of the sources while the console is open.

import { get } from "./api.js";
import { reloadOutdated } from "./region.js";

const QUICK_MS = 2000;
/** While all is well and no view shows the state, only every so manyth turn asks. */
const SLOW_TURNS = 15;

/** @type {Health | undefined} */
let known;

/** @param {Source} source */
export const isUnwell = (source) => Boolean(source.unavailable_reason ?? source.error ?? source.cluster?.fault);

/** Whether the source gives its files, and their pages. @param {string} name */
export const hasDownloads = (name) => Boolean(known?.sources.find((source) => source.name === name)?.downloads);

/** @param {Health | undefined} health */
const states = (health) =>
  JSON.stringify(health?.sources.map((source) => [source.state, isUnwell(source), source.cluster?.behind === 0]));

/** Takes a new state, which is `undefined` for someone who has not signed in. @param {Health | undefined} health */
export function learn(health) {
  const hasChanged = known && health && states(health) !== states(known);
  known = health;
  if (hasChanged) dispatchEvent(new CustomEvent("sourceschanged", { detail: health }));
}

/** Each element with `data-follows-health` gets the event `health`, or `unreachable`. */
export async function follow() {
  addEventListener("sourceschanged", reloadOutdated);
  for (let turn = 1; ; turn++) {
    await new Promise((resolve) => setTimeout(resolve, QUICK_MS));
    const followers = document.querySelectorAll("[data-follows-health]");
    const isWanted = followers.length || document.querySelector(".passing") || turn % SLOW_TURNS === 0;
    if (!known || document.hidden || !isWanted) continue;
    /** @type {(name: string, detail: unknown) => void} */
    const tell = (name, detail) => followers.forEach((own) => own.dispatchEvent(new CustomEvent(name, { detail })));
    try {
      const health = await get("health");
      if (!health.sources) dispatchEvent(new CustomEvent("signedout"));
      else if (known) {
        learn(health);
        tell("health", health);
      }
    } catch (error) {
      tell("unreachable", error);
    }
  }
}
