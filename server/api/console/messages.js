// The server's sentences that have no code, in Chinese: refusals, warnings and the causes of faults.
// Notices and files' problems have codes, and are in notices.js.

import { language, literally } from "./words.js";

/** A `{}` stands for a name or a number, and a `{…}` for another message. `$1` is the first of those.
 * The first entry that fits is used. tests/console.rs checks that the server still has these words. */
const CHINESE = [
  // Sources
  ["its mount is gone; mount it again", "挂载已断开，请重新挂载"],
  [
    "its folder is missing, or is no folder; check the path, or mount the share",
    "文件夹不存在，或该路径不是文件夹，请检查路径或挂载共享",
  ],
  ["its folder cannot be listed: {…}", "无法列出文件夹：$1"],
  ["its folder or mount changed during a scan", "扫描期间文件夹或挂载发生了变化"],
  ["its mount is in fstab but is not mounted", "挂载点已写入 fstab，但尚未挂载"],
  ["its mount keeps changing", "挂载状态反复变化"],
  ["it is not answering", "没有响应"],
  ["its server did not answer within {} ms (timeout_ms)", "其服务器在 $1 毫秒（timeout_ms）内没有应答"],
  ["its server cannot be reached ({})", "无法连接其服务器（$1）"],
  [
    "its server refuses the token; make one there with `ymem-config token new`, and put it in token_file",
    "其服务器拒绝了令牌；请在该服务器上运行 `ymem-config token new`，并把令牌写入 token_file",
  ],
  [
    "its server has no source of that name for this token; check remote, and the token's rights",
    "其服务器上没有此令牌可读的同名来源，请检查 remote 和令牌的权限",
  ],
  [
    "{…}. It is tried again after {} min, or when password_file is saved again",
    "$1。$2 分钟后，或重新保存 password_file 后，会再次尝试",
  ],
  [
    "the server refuses the user or the password; correct user or password_file",
    "服务器拒绝了用户名或密码，请更正 user 或 password_file",
  ],
  [
    "the account's password has expired; set a new one on the server, and put it in password_file",
    "账户的密码已过期，请在服务器上设置新密码，并写入 password_file",
  ],
  [
    "the server has no such share; check its name in the url, and that its volume is there",
    "服务器上没有这个共享，请检查 url 中的共享名，并确认其存储卷可用",
  ],
  ["it is still not answering", "仍然没有响应"],
  ["its worker process ended", "工作进程已退出"],
  [
    "{…}; bring the files back, or accept their removal with `ymem-config source confirm {}`",
    "$1；请恢复这些文件，或运行 `ymem-config source confirm $2` 确认删除",
  ],
  ["{…} (and {} more folders are held)", "$1（另有 $2 个文件夹等待确认）"],
  ['in "{}", {…}', "在“$1”中，$2"],
  ["all {} files vanished at once", "全部 $1 个文件同时消失"],
  ["{} of {} files vanished at once", "$2 个文件中有 $1 个同时消失"],
  ["the mount is gone", "挂载已断开"],
  ["another mount is there, without most of the known files", "该位置换成了另一个挂载，其中缺少大部分已知文件"],
  ["a fault in the data folder; tell an admin", "数据目录出现故障，请告知管理员"],
  [
    "cannot write to the data folder: {}; check its disk and its free space",
    "无法写入数据目录：$1；请检查磁盘和剩余空间",
  ],
  ['source "{}" cannot be read: {…}', "无法读取来源“$1”：$2"],
  ['source "{}": {…}; it is being rebuilt, so try again shortly', "来源“$1”：$2；正在重建，请稍后重试"],
  ['source "{}": {…}; it is being checked, so try again shortly', "来源“$1”：$2；正在检查，请稍后重试"],
  ["reading the index failed unexpectedly", "读取索引时发生意外错误"],
  ['in source "{}", {…}', "在来源“$1”中，$2"],
  ["a file was changed or erased while it was being read; ask again", "有文件在读取期间被修改或清除，请重试"],
  ["writes are refused, as history.db is gone: {…}", "history.db 已不存在，写入均被拒绝：$1"],
  [
    "it was deleted or replaced while the server ran; stop the server and start it again",
    "它在服务运行期间被删除或替换，请停止服务后重新启动",
  ],
  ['source "{}": {…}', "来源“$1”：$2"],
  ["the index was damaged, and was rebuilt from the stored text", "索引曾损坏，已根据保存的文字重建"],
  ['source "{}" sets ocr, but its scans are not read: {}', "来源“$1”开启了文字识别，但扫描件未能读取：$2"],
  ["the change of {} takes effect after a restart", "对 $1 的修改将在重启后生效"],

  // Why a name is ignored
  ["hidden", "隐藏的文件或文件夹"],
  ["a temporary or system name", "临时文件或系统文件"],
  ["matches the source's exclude", "符合来源的 exclude 规则"],
  ["does not match the source's include", "不符合来源的 include 规则"],
  ["its extension is not in extensions", "扩展名不在 extensions 之列"],
  ["an image, which has no text without ocr", "图片，未开启 ocr 时没有文字"],
  ["ymem's own data folder", "ymem 自己的数据目录"],
  ["agents' private memory", "智能体的私有记忆"],

  // Originals, tables and versions
  [
    'the original cannot be read, as source "{}" is unavailable: {…}. Its text is still in /document',
    "来源“$1”暂时不可用，无法读取原件：$2。文字内容仍可查看",
  ],
  [
    'source "{}" has downloads off; an admin turns them on with `ymem-config source edit {} --downloads`',
    "来源“$1”未开启下载；管理员可运行 `ymem-config source edit $2 --downloads` 开启",
  ],
  [
    "{} may hold keys, so it is never downloaded; open it on its share",
    "$1 可能包含密钥，因此不提供下载；请到共享中打开",
  ],
  ["{} has just changed; try again in a moment", "$1 刚刚有改动，请稍后重试"],
  ["{} is no longer on its source; call find for its new place", "$1 已不在来源中，请按文件名查找它的新位置"],
  ["the server may not read {}; tell an admin", "服务器无权读取 $1，请告知管理员"],
  [
    "{} is neither a PDF nor a picture that can be drawn; use /document, or /file",
    "$1 不是可以显示的 PDF 或图片，请查看文字或下载",
  ],
  ["a text of over {} MB cannot be compared; read the parts that matter", "超过 $1 MB 的文字无法对比"],

  // Why someone may or may not read a file
  ["the source is read-only", "来源是只读的"],
  ["it is an admin", "对方是管理员"],
  ["it is private to {}", "这是 $1 的私有内容"],
  ["its account and groups are not known: {…}", "无法得知其账户和所在组：$1"],
  [
    "the source mirrors permissions, and it is bound to no account; use `token new --account NAME`",
    "来源沿用共享的权限，而对方未绑定账户；请使用 `token new --account NAME`",
  ],
  ["{…} lets everyone read", "$1允许所有人读取"],
  ["{…} lists {} among its {…}", "$1的$3中包含 $2"],
  ["{…} has only these {…}: {}", "$1的$2只有：$3"],
  ["the rule for {}", "$1 的规则"],
  ["the source", "来源"],
  ["readers", "读者名单"],
  ["writers", "写入者名单"],

  // Causes of a skipped file
  ["it holds no document that ymem reads", "其中没有 ymem 能读取的文档"],
  ["its content is in no format that ymem reads", "ymem 不支持其内容的格式"],
  ["it has no page that can be read", "没有可读取的页面"],
  ["it is not a mail message", "不是有效的邮件"],
  ["install tesseract-ocr and tesseract-ocr-chi-sim", "请安装 tesseract-ocr 和 tesseract-ocr-chi-sim"],
  ["a link that leaves the source", "链接指向来源之外"],
  ["a link loop", "链接形成循环"],

  // Searching
  [
    "the search took longer than search_timeout_ms; use fewer words, or name a source",
    "搜索用时超过 search_timeout_ms，请减少关键词或指定来源",
  ],
  ['there is no source called "{}"; {…}', "没有名为“$1”的来源；$2"],
  ["use one of: {}", "可选的有：$1"],
  ["there are none that you may read; ask an admin", "没有你可读取的来源，请联系管理员"],
  [
    "the query or a filter is over {} characters; keep only its key words",
    "查询或筛选条件超过 $1 个字符，请只保留关键词",
  ],

  // Models
  ["The semantic model {…}.", "语义模型$1。"],
  ['the {…} "{}" cannot be used: {…}', "$1“$2”不可用：$3"],
  ["model", "语义模型"],
  ["reranker", "重排模型"],
  ["is loading", "正在加载"],
  ["is downloading, {} of {} MB", "正在下载（$1 / $2 MB）"],
  ["its endpoint does not answer ({})", "服务没有响应（$1）"],
  ["its endpoint refuses the key; set {} for the server", "服务拒绝了密钥，请为服务器设置 $1"],
  ["its endpoint answers 404; check the endpoint and the model's name", "服务返回 404，请检查地址和模型名称"],
  ["the hub has no such model; check its name", "模型仓库中没有此模型，请检查名称"],
  [
    "there is no folder {}; give a model's folder, or its name on the hub",
    "文件夹 $1 不存在，请填写模型所在的文件夹，或它在模型仓库中的名称",
  ],
  [
    "cannot download {} ({}); check the name, set HF_ENDPOINT to a mirror, or give a folder",
    "无法下载 $1（$2）；请检查名称，或将 HF_ENDPOINT 设为镜像地址，或改用本地文件夹",
  ],
  ["its download broke off ({}), and will go on from there", "下载中断（$1），稍后会继续"],

  // Access
  [
    "the token {…}; an admin issues one with `ymem-config token new --agent ID`",
    "令牌$1；请管理员运行 `ymem-config token new --agent ID` 签发",
  ],
  ["has expired", "已过期"],
  ["is bound to an account that is disabled or gone", "所绑定的账户已停用或已删除"],
  ["the name or the password is wrong, or the account is closed", "用户名或密码有误，或账户已停用"],
  ["too many sign-ins have failed; try again in {} s", "登录失败次数过多，请在 $1 秒后重试"],
  ["the directory cannot be asked; try again later, or tell an admin", "无法查询目录服务，请稍后重试或告知管理员"],
  ["was revoked or replaced", "已被吊销或替换"],
  ["was not signed for this server", "不是为此服务器签发的"],
  ["is malformed", "格式有误"],
  ["is not valid yet", "尚未生效"],
  ["is for another audience", "是为其他服务签发的"],
  ["is from another issuer", "来自其他签发方"],
  [
    "the token cannot be checked, as its issuer does not answer; try again later",
    "签发方没有响应，暂时无法验证令牌，请稍后重试",
  ],
  ["the token {…}", "令牌$1"],
  [
    "only an admin may do this; use ymem-config on the server, or a token made with --admin",
    "只有管理员可以执行此操作；请在服务器上使用 ymem-config，或使用以 --admin 签发的令牌",
  ],
  [
    "the server is working on {} requests, which is its max_concurrent_requests; try again in a second",
    "服务器正在处理 $1 个请求，已达到 max_concurrent_requests，请稍后重试",
  ],
  ["the server failed on this request; its log has the cause", "服务器处理此请求时出错，原因见日志"],

  // Memory
  [
    "These have one subject and say different things; keep the right one.",
    "这些记录主题相同，说法却不同，请保留正确的一条。",
  ],
  [
    "These seem to say different things about the same; check which holds.",
    "这些记录对同一件事的说法似乎不同，请确认哪一条正确。",
  ],
  [
    "More may read these than may read their origin; make them private, or forget them.",
    "能读取这些记录的人多于能读取其出处的人，请改为私有或删除。",
  ],
  [
    "The origin of these has changed or gone; check them, and revise them with their origin.",
    "这些记录的出处已改动或已不存在，请核对后连同出处一并修订。",
  ],
  [
    "These have one subject in several scopes, and differ; check that this is meant.",
    "这些记录在不同范围中主题相同而说法不同，请确认是否有意如此。",
  ],
  [
    "These were not compared by subject, as too many records have theirs; narrow the checkup by scope.",
    "同一主题的记录过多，这些记录未按主题比较，请按范围缩小体检。",
  ],
  ["These have expired; renew or archive them.", "这些记录已过有效期，请续期或归档。"],
  [
    "These were neither updated nor used in {} days; confirm or archive them.",
    "这些记录已有 $1 天未更新也未使用，请确认或归档。",
  ],
  [
    "Pinned records, boundaries and profile no longer fit a default recall; shorten or unpin some.",
    "置顶记录、边界和画像已超出默认预算，请精简或取消置顶。",
  ],
  [
    "These say nearly the same as another; call organize with action duplicates.",
    "这些记录内容几乎相同，可让智能体合并。",
  ],
  ["{} seems to hold a secret; an admin can purge it.", "$1 疑似包含密钥，管理员可将其彻底清除。"],
  ["There are {} records. ymem has been measured with up to {}.", "共有 $1 条记录。ymem 实测过的规模为 $2 条。"],
  [
    '"{}" has format {}, from a newer ymem, and this one reads up to {}; upgrade ymem',
    "“$1”的格式版本为 $2，来自更新的 ymem，当前版本只支持到 $3，请升级 ymem",
  ],
  ["scope must be global, platform:NAME or project:NAME", "范围应为 global、platform:名称 或 project:名称"],
];

const HOLE = /\{…?\}/g;

const ENTRIES = CHINESE.map(([english, chinese]) => ({
  pattern: new RegExp(`^${english.split(HOLE).map(literally).join("(.*?)")}$`, "s"),
  holes: english.match(HOLE) ?? [],
  chinese,
}));

/** A message in the reader's language. What has no entry, such as the system's own error, stays as it is.
 * @type {(text: string) => string} */
export function translated(text) {
  for (const { pattern, holes, chinese } of language() === "zh" ? ENTRIES : []) {
    const parts = pattern.exec(text)?.map((part, at) => (holes[at - 1] === "{…}" ? translated(part) : part));
    if (parts) return chinese.replace(/\$(\d)/g, (_, number) => parts[number]);
  }
  return text;
}
