// Notices and files' problems in Chinese, by their codes. tests/console.rs checks that every code has an entry.
// A field that holds a sentence, such as the cause of an outage, goes through the table in messages.js.

import { translated } from "./messages.js";
import { language } from "./words.js";

/** @typedef {Record<string, (fields: any) => string>} Table */

/** @param {number[]} pages */
const pageList = (pages) => `第 ${pages.slice(0, 20).join("、")}${pages.length > 20 ? ` 等 ${pages.length}` : ""} 页`;

/** @type {(rows: number[], count: number) => string} */
const rowList = (rows, count) => `第 ${rows.join("、")}${count > rows.length ? ` 等 ${count}` : ""} 行`;

/** @type {Record<string, string>} */
const CLUSTER_FAULTS = {
  unreachable: "无法连接",
  slow: "没有及时响应",
  untrusted: "的证书不受信任",
  sign_in: "拒绝了 ymem 的登录",
  full: "已满或处于只读状态",
  busy: "过于繁忙",
  failed: "出错了",
};

/** @type {Table} */
const UNREAD = {
  scans: ({ pages }) => `${pageList(pages)}是扫描件`,
  garbled: ({ pages }) => `${pageList(pages)}的文字层是乱码`,
  broken_pages: ({ pages }) => `${pageList(pages)}已损坏`,
  past_ocr_limit: ({ pages, limit }) => `${pageList(pages)}超出每个文件识别 ${limit} 页的上限`,
  objects: ({ count }) => `${count} 个嵌入对象（如公式）未读取`,
  pictures: ({ count }) => `${count} 张图片未读取`,
  part: ({ name, cause }) => `${translated(name)}未读取（${translated(cause)}）`,
};

/** @type {Table} */
const PROBLEMS = {
  binary: () => "内容是二进制数据，不是文字",
  damaged: ({ cause }) => `文件已损坏：${translated(cause)}`,
  encrypted: () => "文件已加密，需要密码",
  picture: () => "没有文字：这是扫描件或图片，为该来源开启 ocr 后即可识别",
  archive: () => "没有文字：这是改了名的压缩包，改名为 .zip 后即可读取其中的文件",
  link_in_archive: () => "没有文字：这只是指向压缩包内另一个文件的链接",
  name_only: () => "没有文字：此类文件只收录名称",
  ocr_found_nothing: () => "没有文字：未识别出文字",
  over_max_file_mb: ({ size_mb }) => `文件过大：${size_mb} MB，超过 max_file_mb`,
  inflates_too_far: ({ limit_mb }) => `文件过大：解压后超过 ${limit_mb} MB 的上限，请拆分为较小的文件`,
  too_much_text: ({ limit_mb }) =>
    `文件过大：转为 Markdown 后文字超过单个文件 ${limit_mb} MB 的上限，请拆分为较小的文件`,
  past_office_limit: ({ cause }) => `文件过大：${cause}；请拆分为较小的文件`,
  partly_read: ({ unread }) =>
    `只读取了一部分：${unread.map((/** @type {any} */ part) => UNREAD[part.kind](part)).join("；")}`,
  too_many_members: ({ limit }) => `文件过大：其中的文件超过 ${limit} 个的上限，请拆分为较小的压缩包`,
  nested_too_deep: ({ levels }) => `嵌套过深：层层打包的文件只读取 ${levels} 层，请先解压`,
  parser_crashed: () => "已放弃：解析程序崩溃",
  took_too_long: ({ seconds }) => `已放弃：读取时间超过 ${seconds} 秒（extract_timeout）`,
  took_too_much_memory: ({ limit_mb }) => `已放弃：读取所需内存超过 ${limit_mb} MB（extract_memory_mb）`,
  ocr_failed: ({ page }) => `已放弃：第 ${page} 页识别失败`,
  ocr_model_failed: ({ cause }) => `无法加载文字识别模型（${cause}），请检查 ocr.detector 和 ocr.recognizer`,
  font_missing: () =>
    "此页需要文件未内嵌的中日韩字体；请下载文件查看，或请管理员在服务器上安装此类字体（如 fonts-noto-cjk）",
  indexing_crashed: () => "为它建立索引时程序崩溃；请修改该文件，或运行 `ymem-config reindex --full` 重试",
  unreadable: ({ cause }) => `无法读取：${translated(cause)}`,
  too_deep: ({ levels }) => `文件夹嵌套超过 ${levels} 层`,
  special_file: () => "不是普通文件，而是管道、套接字或设备",
  name_not_utf8: () => "文件名不是 UTF-8 编码，请重命名",
  link_in_memory: () => "这是链接，记忆来源不跟随链接",
  link_under_rules: () => "链接指向的位置可能有不同的读者，因此不跟随",
  link_to_nothing: () => "链接的目标不存在",
  link_to_folder: ({ folder }) => `链接指向文件夹“${folder}”，该文件夹已按原路径收录`,
  link_to_unindexed: () => "链接指向未收录的文件",
  bad_link: ({ cause }) => translated(cause),
  other: ({ text }) => text,
};

/** @type {Table} */
const MODEL_STATES = {
  loading: () => "正在加载",
  downloading: ({ done_mb, total_mb }) => `正在下载（${done_mb} / ${total_mb} MB）`,
  failed: ({ cause }) => `不可用：${cause ? translated(cause) : "运行 `ymem-config status` 可查看原因"}`,
  rejected_query: () => "未接受此查询",
};

/** @type {(model: { state: string }) => string} */
const modelState = (model) => MODEL_STATES[model.state](model);

/** @type {(phrase: string) => string} */
const quoted = (phrase) => JSON.stringify(phrase);

/** @type {(part: { what: string, shown: number, total: number }) => string} */
const shownPart = ({ what, shown, total }) => `${PARTS[what] ?? what} ${shown} / ${total} 条`;

/** @type {Record<string, string>} */
const PARTS = {
  entries: "条目",
  decisions: "决定",
  "decisions in the context": "上下文中的决定",
};

/** @type {Table} */
const NOTICES = {
  source_unavailable: ({ source, state, reason }) =>
    `来源“${source}”${state === "held" ? "等待确认" : "已离线"}：${translated(reason)}。标有“离线副本”的内容来自最后一次保存的副本。`,
  data_folder_fault: ({ source }) => `数据目录出现故障（如磁盘已满），来源“${source}”的内容可能不是最新的。`,
  still_indexing: ({ source }) => `来源“${source}”仍在建立索引，部分文件可能尚未收录。`,
  no_account: ({ source }) =>
    `来源“${source}”按共享上的权限向每个账户显示文件，而你的账户未知，因此其中的文件均未列出。请登录控制台生成自己的令牌，或联系管理员。`,
  directory_away: () => "目录服务没有响应，因此凭账户或所在组才能阅读的内容均未列出。请稍后再试，或告知管理员。",
  site_missing: ({ source, reason }) => `结果不含来源“${source}”：${translated(reason)}。`,
  site_too_old: ({ source, lacks }) => `来源“${source}”所在的服务器不支持 ${lacks}，因此未计入；请升级该服务器。`,
  cluster_missing: ({ source, fault }) =>
    `结果不含来源“${source}”：它的 OpenSearch 集群${CLUSTER_FAULTS[fault]}。按名称查找、逐行查找和阅读文档不受影响。`,
  cluster_behind: ({ source, fault }) =>
    `来源“${source}”中新增和改动的文字可能搜不到：它的 OpenSearch 集群${CLUSTER_FAULTS[fault] ?? "正在同步"}。逐行查找可以找到。`,
  too_many_for_facets: ({ source, limit }) =>
    `分类计数不含来源“${source}”：它的 OpenSearch 集群中有超过 ${limit} 个文件匹配。请缩小搜索范围。`,
  left_out: ({ error }) => translated(error),
  unknown_argument: ({ argument, nearest }) => `没有参数“${argument}”，是不是想用“${nearest}”？`,
  no_sources: () => "没有你可读取的来源。请管理员运行 `ymem-config source add` 添加。",
  no_words: () => "查询中没有可搜索的词，标点符号不会被收录。",
  filtered_out: () => "有文档包含这些词，但都不符合筛选条件，请放宽筛选后重试。",
  phrase_loosened: ({ phrases }) =>
    `搜索范围内没有文档包含短语 ${phrases.map(quoted).join(" 和 ")}，已改为按其中的词语搜索。`,
  nothing_matched: ({ words }) => `以下词没有匹配：${words.join(", ")}`,
  found_inside: ({ words }) => `以下词只出现在更长的词中：${words.join(", ")}`,
  excluded: ({ words }) => `已按减号排除包含以下词的文档：${words.join(", ")}`,
  wildcards_ignored: ({ words }) => `查询中的通配符过多，以下词已去掉 * 后搜索：${words.join(", ")}`,
  did_you_mean: ({ typed, spelling }) => `“${typed}”是不是想输入“${spelling}”？`,
  max_chars_reached: ({ hits }) => `max_chars 只够显示 ${hits} 条结果。`,
  semantic_off: () => "未开启语义搜索，以下是关键词结果。",
  keywords_only: ({ model }) => `以下只有关键词结果，因为语义模型${modelState(model)}。`,
  partly_embedded: ({ source, percent }) => `来源“${source}”已生成 ${percent}% 的向量，其余内容只能按关键词搜到。`,
  not_reranked: ({ model }) => `以下结果未经重排，因为重排模型${modelState(model)}。`,
  partly_reranked: ({ hits }) => `限定时间内只重排了前 ${hits} 条结果。`,
  age_in_minutes: ({ minutes }) => `${minutes}m 表示 ${minutes} 分钟；如果指月，请写 ${minutes}mo。`,
  no_such_kind: ({ typed }) => `“${typed}”不是已知的类别，已按扩展名（如 dwg）处理。`,
  path_read_as: ({ typed, source, path }) =>
    `路径“${typed}”已按${source ? `来源“${source}”中的` : ""}${path ? `“${path}”` : "全部内容"}处理。`,
  facet_cut: ({ facet, shown, total }) => `分类 ${facet} 共有 ${total} 个值，只显示最常见的 ${shown} 个。`,
  no_such_name: () => "筛选范围内没有匹配的名称，请换用更短的片段，或按内容搜索。",
  name_loosened: ({ found, words }) => `没有路径包含全部 ${words} 个词，以下结果包含其中 ${found} 个。`,
  no_catalog: ({ source }) => `来源“${source}”未开启 catalog，其文件夹和其他类型的文件未被收录。`,
  not_searched: ({ unread, name_only }) =>
    `只搜索了已保存的文字：${unread} 个文件未能完整读取，${name_only} 个其他类型的文件只收录名称。`,
  count_cut_short: ({ files }) => `已超过 search_timeout_ms，还有 ${files} 个文件未搜索，总数只是下限；请缩小范围。`,
  taken_literally: () => "已按原样查找；如果这是正则表达式，请设置 regex。",
  number_as_displayed: () => "数字只按显示的样子匹配；search 可匹配不同的分隔符，query-table 可查到单元格的真实值。",
  cells_rounded: () => "部分单元格显示的是四舍五入后的数字；query-table 可给出真实值。",
  past_the_end: ({ chars, line }) => `已超出文档末尾，文档在第 ${line} 行、第 ${chars} 个字符处结束。`,
  no_text: ({ problem }) => `未能从此文件读出文字（${PROBLEMS[problem.code](problem)}）。`,
  not_all_read: ({ problem }) => `此文件未能完整读取（${PROBLEMS[problem.code](problem)}）。`,
  encoding_guessed: ({ encoding }) =>
    `此文件未注明编码，已按 ${encoding} 推测；若符号显示有误，请为该来源设置 encoding。`,
  holds_files: ({ count, folder }) => `此文件中的 ${count} 个文件已分别读取，位于文件夹“${folder}”。`,
  total_rows: ({ rows, count, left_out }) =>
    `${rowList(rows, count)}是合计或其下方的备注，${left_out ? "为免重复计算已排除" : "已包含在结果中"}；它们的 _total 列为 1。`,
  hidden_rows: ({ rows, count }) => `${rowList(rows, count)}在工作表中是隐藏的，已计算在内。`,
  other_values: ({ column, rows, count }) => `“${column}”列的${rowList(rows, count)}不是数字或日期，无法求和或比较。`,
  merged_once: ({ column }) => `“${column}”列中跨行合并的数字只计入第一行。`,
  struck_left_out: ({ column }) => `“${column}”列中被划掉的内容未计算在内。`,
  dates_as_text: ({ column }) => `“${column}”列无法判断日和月的先后，已按文本处理，不能按日期比较。`,
  other_tables: ({ table, total }) => `此文件共有 ${total} 个表格，这是第 ${table} 个。`,
  tables_joined: ({ tables, total }) => `此文件共有 ${total} 个表格，已合并其中列相同的 ${tables} 个。`,
  rows_cut: ({ shown, total }) => `共 ${total} 行，只显示前 ${shown} 行。`,
  tables_cut: ({ shown, total }) => `共 ${total} 个表格，只显示 ${shown} 个。`,
  several_headings: ({ count, lines }) => `有 ${count} 个标题匹配（第 ${lines.join("、")} 行），这是第一个。`,
  outline_cut: ({ shown, total }) => `共 ${total} 节，只列出 ${shown} 节。`,
  kept_version: () => "这是历史记录中的旧版本，文件现在的内容可能不同。",
  no_longer_there: () => "此文件已不存在，可以恢复保留的版本。",
  history_of_tools: ({ only_own }) =>
    `历史记录只包含${only_own ? "你自己" : ""}通过 ymem 所做的修改，不含直接在文件夹中的编辑。`,
  history_cut: ({ shown, total }) => `共 ${total} 次修改，只显示最新的 ${shown} 次。`,
  same_text: () => "两份文字完全相同。",
  compared_not_all_read: ({ path, problem }) => `“${path}”未能完整读取（${PROBLEMS[problem.code](problem)}）。`,
  diff_cut: ({ next_offset, chars }) => `差异共 ${chars} 个字符，其余从 offset ${next_offset} 开始。`,
  nothing_replaced_yet: () => "这只是预览，尚未替换任何内容。",
  changes_cut: ({ shown, total }) => `共 ${total} 处修改，只显示前 ${shown} 处。`,
  links_broken: ({ count }) => `移动后，这篇笔记自身的 ${count} 个链接已失效，见 broken_links。`,
  links_left_behind: ({ count }) => `另有 ${count} 篇笔记仍链接到原路径，见 backlinks。`,
  not_removed: ({ path, error }) => `文字已追加，但未能删除“${path}”：${translated(error)}`,
  corrected_by_person: ({ statement }) => `这条记录后来经人工更正，已保持不变：${statement}`,
  would_widen: () => "这会让更多智能体得到这条记录，请先与用户确认。",
  nothing_forgotten_yet: () => "这只是预览，尚未删除任何记录。",
  nothing_changed_yet: () => "这只是预览，尚未做任何修改。",
  not_archived: ({ count }) => `${count} 条记录受文件夹规则保护，而归档位置不在该规则之内，因此未归档。`,
  distil_clusters: () => "可为每一组经验记下一条原则，再将这些经验归档。",
  key_stale: () => "无法检查该键的文件，这是最后一次保存的副本。",
  no_such_task: ({ id }) => `没有任务“${id}”，请在“任务”中查看现有的任务。`,
  only_newest_tasks: ({ shown, total }) => `共 ${total} 个任务，只显示最新的 ${shown} 个。`,
  summaries_cut: ({ chars }) => `摘要只显示前 ${chars} 个字符。`,
  only_newest_entries: ({ parts }) =>
    `只显示了一部分：${parts.map(shownPart).join("，")}。其余可在任务的文件夹中搜索。`,
  text_cut: () => "以 … 结尾的文字因 max_doc_chars 被截断，完整内容在任务的文件中。",
  several_tasks: ({ id, owner }) => `有多个任务的 ID 是“${id}”，这是${owner ? ` ${owner} 私有` : "共享"}的那个。`,
  started_shared_task: ({ id, owner }) => `只有 ${owner} 能续写其私有任务“${id}”，因此新建了同名的共享任务。`,
  open_tasks_cut: ({ shown, total }) => `共 ${total} 个未完成的任务，只显示 ${shown} 个。`,
  conflicts_found: ({ ids, count }) => `这条记录可能与 ${count} 条记录冲突：${ids.join("、")}。`,
  conflicts_not_checked: () => "未能检查是否有冲突，请查看“体检”。",
  unresolved_conflict: ({ ids }) => `这些记录似乎互相冲突，最新的排在最前：${ids.join("、")}。`,
  subject_in_other_scopes: ({ scopes }) => `这个主题在其他范围中也有记录：${scopes.join("、")}。`,
  superseded_in_other_scope: ({ id, scope }) => `记录 ${id} 的范围是 ${scope}，取代它的记录在那里并不适用。`,
  was_superseded: ({ by }) => `这条记录曾被 ${by} 取代，现已恢复，与其并存。`,
  record_outdated: ({ path, superseded_by }) =>
    superseded_by ? `记录“${path}”已被 ${superseded_by} 取代。` : `记录“${path}”已过有效期。`,
  origin_restricted: ({ source, path }) => `能读取这条记录的人多于能读取其出处（来源“${source}”中的“${path}”）的人。`,
  origin_changed: ({ id, origin, gone }) =>
    `记录 ${id} 可能已过时：其出处“${origin}”${gone ? "已不存在" : "已有改动"}。`,
  as_of: ({ time }) => `这是 ${time} 时的记录，现在可能已不成立。`,
  belief_not_kept: ({ count }) => `另有 ${count} 条记录当时已存在，但当时的说法未被保留。`,
  earlier_not_kept: ({ id, since }) => `记录 ${id} 在 ${since} 之前的说法未被保留。`,
  read_as_days: ({ words, first, last, has_records }) =>
    `“${words}”理解为 ${first === last ? first : `${first} 至 ${last}`}，${has_records ? "这段时间的记录排名靠前" : "这段时间没有记录"}。`,
  records_cut: ({ shown, total }) => `共 ${total} 条记录，只显示 ${shown} 条。`,
  more_records: () => "还有更多记录符合筛选条件。",
  more_events: () => "时间线中还有这段时间的更多事件。",
  not_all_records_read: ({ read, total }) =>
    `共 ${total} 条记录，只检查了最近修改的 ${read} 条，请按类型、范围或标签缩小范围。`,
  other: ({ text }) => text,
};

/** @type {(table: Table, english: string, details: Coded) => string} */
const worded = (table, english, details) =>
  language() === "zh" ? (table[details.code]?.(details) ?? english) : english;

/** A notice in the reader's language. @type {(english: string, details: Coded) => string} */
export const noticeText = (english, details) => worded(NOTICES, english, details);

/** Why a file was skipped, in the reader's language. @type {(english: string, problem: Coded) => string} */
export const problemText = (english, problem) => worded(PROBLEMS, english, problem);

/** @param {string} fault */
export const clusterFaultText = (fault) =>
  language() === "zh"
    ? `它的 OpenSearch 集群${CLUSTER_FAULTS[fault]}`
    : `its OpenSearch cluster has a fault (${fault.replace("_", " ")})`;
