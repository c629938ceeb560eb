// The tabs for what agents have remembered.

import { address } from "./api.js";
import { h } from "./dom.js";
import { inspector } from "./inspector.js";
import { tasks, timeline } from "./journals.js";
import { keys } from "./keys.js";
import { checkup, entities, overview } from "./overview.js";
import { wholeRecord } from "./record.js";
import { archive, profile, records } from "./records.js";
import { copyable, empty, pills } from "./widgets.js";
import { t } from "./words.js";

/** @type {() => [string, string, MemoryTab][]} */
const tabs = () => [
  ["overview", t("Overview", "概览"), overview],
  ["records", t("Records", "记录"), records],
  ["profile", t("Profile", "画像"), profile],
  ["tasks", t("Tasks", "任务"), tasks],
  ["timeline", t("Timeline", "时间线"), timeline],
  ["keys", t("Keys", "键值"), keys],
  ["archive", t("Archive", "归档"), archive],
  ["entities", t("Entities", "实体图"), entities],
  ["checkup", t("Check-up", "体检"), checkup],
  ["recall", t("Recall inspector", "召回检查"), inspector],
];

/** @type {View} */
export function memoryView(params, session) {
  const sources = session.identity.memory_sources;
  const source = sources.find((name) => name === params.get("source")) ?? sources[0];
  const heading = h("h1", {}, t("Memory", "记忆"));
  if (!source) {
    const command = copyable("ymem-config source add memory --dir /mnt/nas/memory --writable --memory");
    return [
      heading,
      empty(
        t("No memory source", "还没有记忆来源"),
        t("On the server, give agents a folder to remember in:", "请在服务器上为智能体指定存放记忆的文件夹："),
        command,
      ),
    ];
  }
  const isOneRecord = params.get("tab") === "record";
  const [tab, , show] = tabs().find(([name]) => name === (isOneRecord ? "records" : params.get("tab"))) ?? tabs()[0];
  const others = pills(
    t("Memory sources", "记忆来源"),
    sources.map((name) => [name, address("memory", { source: name, tab }), name === source]),
  );
  return [
    h("div", { class: "spread" }, heading, sources.length > 1 && others),
    pills(
      t("Views of memory", "记忆视图"),
      tabs().map(([name, title]) => [title, address("memory", { source, tab: name }), name === tab]),
    ),
    (isOneRecord ? wholeRecord : show)(source, params, session),
  ];
}
