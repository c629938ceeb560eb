// The two languages. Each text is written once, where it is used, in both.

/** @returns {"en" | "zh"} */
export function language() {
  return (localStorage.getItem("ymem.language") ?? navigator.language).startsWith("zh") ? "zh" : "en";
}

/** @type {(english: string, chinese: string) => string} */
export const t = (english, chinese) => (language() === "zh" ? chinese : english);

/** @type {(count: number, noun: string, chinese: string) => string} */
export const counted = (count, noun, chinese) =>
  `${count.toLocaleString(language())} ${t(count === 1 ? noun : `${noun}s`.replace(/([^aeiou])ys$/, "$1ies"), chinese)}`;

/** A date where the reader is. @param {string | number} time */
export const day = (time) => new Date(time).toLocaleDateString(language(), { dateStyle: "medium" });

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  const number = bytes / 1024 ** power;
  return `${number.toFixed(power && number < 10 ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** An agent's id, or the server's words for someone without one. @param {string | null} name */
export const author = (name) =>
  ({ "a person": t("A person", "人工编辑"), "a guest": t("A guest", "访客") })[String(name)] ?? name;

/** The kinds of file that the filter `type` takes, and what to call them. @type {() => [string, string][]} */
export const kinds = () => [
  ["note", t("Note", "笔记")],
  ["document", t("Document", "文档")],
  ["sheet", t("Spreadsheet", "表格")],
  ["slides", t("Slides", "幻灯片")],
  ["pdf", "PDF"],
  ["mail", t("Mail", "邮件")],
  ["image", t("Picture", "图片")],
  ["video", t("Video", "视频")],
  ["audio", t("Audio", "音频")],
  ["archive", t("Archive", "压缩包")],
  ["code", t("Code or data", "代码或数据")],
  ["folder", t("Folder", "文件夹")],
  ["other", t("Other", "其他")],
];

/** How long ago, or after a month the date. @param {string} time */
export function ago(time) {
  const minutes = (Date.now() - Date.parse(time)) / 60_000;
  const relative = new Intl.RelativeTimeFormat(language(), { numeric: "auto" });
  if (Math.abs(minutes) < 1) return t("just now", "刚刚");
  if (minutes < 0 || minutes > 30 * 1440) return day(time);
  if (minutes < 60) return relative.format(-Math.floor(minutes), "minute");
  if (minutes < 1440) return relative.format(-Math.floor(minutes / 60), "hour");
  return relative.format(-Math.floor(minutes / 1440), "day");
}

/** A hit's or a page's `page 3`, `slide 2` or `sheet Budget, rows 2-14`. @param {string} location */
export const place = (location) =>
  t(
    location,
    location
      .replace(/^pages? ([\d-]+)/, "第 $1 页")
      .replace(/^slide (\d+)/, "第 $1 张幻灯片")
      .replace(/^sheet /, "工作表 ")
      .replace(/(, |^)rows? ([\d-]+)$/, "$1第 $2 行"),
  );

/** A pattern for just this text. @param {string} text */
export const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The tools and the commands that the audit log names. */
const ACTIONS = {
  save: "保存",
  replace: "替换",
  rename: "重命名",
  merge: "合并",
  delete: "删除",
  restore: "恢复",
  remember: "记住",
  revise: "修订",
  forget: "遗忘",
  organize: "整理",
  kv: "键值",
  timeline: "时间线",
  task: "任务",
  search: "搜索",
  find: "按名称查找",
  grep: "逐行查找",
  "get-document": "读取文档",
  "query-table": "查询表格",
  "list-sources": "列出来源",
  recent: "最近修改",
  recall: "召回",
  "memory-read": "读取记忆",
  whoami: "查看身份",
  fetch: "获取文档",
  "sign-in": "登录",
  "token-new": "签发令牌",
  "token-revoke": "吊销令牌",
  "view-as": "以他人身份查看",
  confirm: "确认删除",
  grant: "授权",
  iam: "登记身份",
  import: "导入",
  purge: "彻底清除",
  overflow: "未逐条记录的请求",
};

/** @type {() => string[][]} */
export const actions = () => Object.keys(ACTIONS).map((name) => [name, term(name)]);

/** The usual types and scopes of records, states of tasks, roles of their entries, and the words of the audit log. */
const TERMS = new Map(
  Object.entries({
    fact: "事实",
    note: "笔记",
    lesson: "教训",
    decision: "决定",
    principle: "原则",
    reference: "参考",
    pref: "偏好",
    bound: "边界",
    commit: "承诺",
    profile: "画像",
    context: "情境",
    experience: "经验",
    global: "全局",
    active: "进行中",
    blocked: "受阻",
    done: "已完成",
    user: "用户",
    assistant: "助手",
    summary: "摘要",
    status: "状态",
    unauthorized: "未登录",
    forbidden: "无权限",
    not_found: "不存在",
    unknown_source: "来源不存在",
    invalid_argument: "参数有误",
    read_only: "只读",
    conflict: "冲突",
    source_unavailable: "来源不可用",
    too_large: "过大",
    timeout: "超时",
    delete_disabled: "不允许删除",
    invalid_name: "名称无效",
    not_editable: "不可编辑",
    unencodable: "无法编码",
    secret: "含有密钥",
    exists: "已存在",
    no_match: "没有匹配",
    server_unavailable: "服务器不可用",
    outcome_unknown: "结果未知",
    write_failed: "写入失败",
    busy: "繁忙",
    storage: "存储故障",
    internal: "内部错误",
    created: "新建",
    overwritten: "覆盖",
    appended: "追加",
    ...ACTIONS,
  }),
);

/** One of the server's words as a label. Agents may use words of their own. @param {string} word */
export const term = (word) => (TERMS.has(word) ? t(word.replaceAll("_", " "), TERMS.get(word) ?? word) : word);

/** @param {number} count */
export const identicalCopies = (count) =>
  t(`${count} identical ${count === 1 ? "copy" : "copies"}`, `${count} 个相同副本`);

/** The first page that a hit's location names. @param {string | null | undefined} location */
export const pageOf = (location) => /^pages? (\d+)/.exec(location ?? "")?.[1];
