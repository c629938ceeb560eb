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
      .replace(/^page (\d+)/, "第 $1 页")
      .replace(/^slide (\d+)/, "第 $1 张幻灯片")
      .replace(/^sheet /, "工作表 ")
      .replace(/(, |^)rows? ([\d-]+)$/, "$1第 $2 行"),
  );
