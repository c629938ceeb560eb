// The keys that agents have set, and their values.

import { get } from "./api.js";
import { h } from "./dom.js";
import { privateMark } from "./record.js";
import { loaded, paged } from "./region.js";
import { aside, copyable, empty, folded, meta, notices, when } from "./widgets.js";
import { counted, t } from "./words.js";

/** The shared keys, or those of `owner`. @type {(source: string, owner: string | null, signal: AbortSignal) => Promise<Child>} */
async function keyList(source, owner, signal) {
  const whole = (/** @type {string} */ key) =>
    loaded(async (signal) => {
      const reply = await get("memory/kv", { source, owner, action: "get", key }, signal);
      return [notices(reply), copyable(reply.value ?? "")];
    });
  const row = (/** @type {KeyEntry} */ { key, preview, updated }) =>
    h(
      "li",
      {},
      h("code", {}, key),
      h("p", { class: "statement" }, preview),
      meta(privateMark(owner), when(updated)),
      folded(t("Whole value", "完整的值"), () => whole(key)),
    );
  /** @type {(listed: Routes["memory/kv"]) => Items<number>} */
  const page = ({ entries, next_offset }) => [entries.map(row), next_offset];
  const query = { source, owner, action: "list" };
  const first = await get("memory/kv", query, signal);
  return (
    first.total > 0 && [
      aside(counted(first.total, "key", "个键")),
      notices(first),
      paged("rows card", page(first), async (offset) => page(await get("memory/kv", { ...query, offset }))),
    ]
  );
}

/** @type {MemoryTab} */
export const keys = (source, _, { identity }) =>
  loaded(async (signal) => {
    const granted = (identity.grants ?? []).filter((grant) => grant.source === source).map(({ owner }) => owner);
    const owners = [...new Set([null, identity.agent, ...granted])];
    const lists = await Promise.all(owners.map((owner) => keyList(source, owner, signal)));
    return lists.some(Boolean)
      ? lists
      : empty(
          t("No keys yet", "还没有键值"),
          t("Agents set them with the `kv` tool.", "智能体可用 `kv` 工具设置键值。"),
        );
  });
