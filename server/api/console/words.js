// The two languages. Each text is written once, where it is used, in both.

/** @returns {"en" | "zh"} */
export function language() {
  return (localStorage.getItem("ymem.language") ?? navigator.language).startsWith("zh") ? "zh" : "en";
}

/** @type {(english: string, chinese: string) => string} */
export const t = (english, chinese) => (language() === "zh" ? chinese : english);

/** @type {(count: number, noun: string, chinese: string) => string} */
export const counted = (count, noun, chinese) =>
  `${count.toLocaleString(language())} ${t(count === 1 ? noun : `${noun}s`, chinese)}`;

/** How long ago, or after a month the date. @param {string} time */
export function ago(time) {
  const minutes = (Date.now() - Date.parse(time)) / 60_000;
  const relative = new Intl.RelativeTimeFormat(language(), { numeric: "auto" });
  if (Math.abs(minutes) < 1) return t("just now", "刚刚");
  if (minutes < 0 || minutes > 30 * 1440) return new Date(time).toLocaleDateString(language(), { dateStyle: "medium" });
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

/** The usual types and scopes of records, states of tasks, roles of their entries, and outcomes in the audit log. */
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
  }),
);

/** One of the server's words as a label. Agents may use words of their own. @param {string} word */
export const term = (word) => t(word, TERMS.get(word) ?? word);
