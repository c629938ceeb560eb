//! The parts that common English and Chinese words play in a statement.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use ymem_text::stem;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Role {
    /// Says nothing about what the statement is about.
    Function,
    /// Ends the thing that is spoken of, and says little itself: "has", "can", "有".
    Verb,
    /// A verb after which there is room for one value only: "is", "uses", "位于".
    Is,
    Not,
    /// Says that something has changed: "moved", "改为".
    Change,
    /// Says that something has ended, which is both a change and a negation.
    End,
    /// May hint at a change: "now", "现在".
    Now,
    /// The value after it is the one that held before, if the statement says that something has changed.
    From,
    /// Says that this holds beside something else.
    Also,
    /// Leaves no room for anything else: "only", "全部".
    Only,
    /// Says that this no longer holds anyway: "formerly".
    Past,
    /// Make a value, or a negation, into a limit: "not more than".
    Above,
    Below,
}

const ROLES: &[(Role, &str)] = &[
    (
        Role::Function,
        "a an the of on in at to for by with as and or but so that this these those there their his her its our your my we \
         they he she it you i who which where when what s any each every per just fully up out off into about \
         around over behind through via within during across between please once very than been being t re ll ve d going again though however \
         的 了 着 过 地 得 把 被 给 对 按 向 和 与 及 或 都 就 才 每 个 那个 这个 我们 咱们 我 一共 共 \
         里 中 上 内 后 之后 之内 以内 会 将 进行 直接 最终 大约 约 左右 等 来 去 做 其 该 公司",
    ),
    (
        Role::Verb,
        "has have had do does did can could may might must should shall will would need get allow allowed permitted \
         take last cost hold set go cover come start happen keep make pay \
         有 共有 可以 能 可 要 必须 需要 应 应该 允许 要求 到 开始 举行",
    ),
    (
        Role::Is,
        "is are am was were be use run listen located based hosted stored kept named called made due scheduled \
         是 为 在 于 由 用 使用 采用 监听 位于 存放 放在 叫 定为 定在 设定 设置 设为 安排 归",
    ),
    (
        Role::Not,
        "not no never cannot nt without none nobody forbid forbidden prohibit ban avoid \
         不 没 没有 未 尚未 并未 从未 并不 绝不 还没 无 非 别 勿 不能 不可 不要 不用 不必 不得 不会 不是 不准 不许 无法 无需 禁止 严禁 禁用 免 不可以 不需要",
    ),
    (
        Role::Change,
        "moved changed switched migrated replaced renamed rescheduled postponed upgraded downgraded increased decreased \
         raised lowered reduced extended shortened bumped cut \
         converted transferred relocated promoted ported reverted left gone succeeded pushed handed shifted scaled updated \
         moving switching instead anymore correction actually \
         改 改为 改成 改到 改用 改由 改从 改在 改名 更名 更改 修改 变更 变为 变成 换 换成 换到 换为 更换 切换 替换 迁 迁到 迁至 迁移 搬 \
         搬到 搬迁 挪 挪到 移 移到 移至 调 调整 调成 调到 调至 调为 上调 下调 提高 提升 降 降低 降到 降至 涨 涨价 涨到 降价 增加 减少 放宽 收紧 \
         缩短 延长 推迟 延期 延 延到 延至 延后 转正 提前 升级 离职 接手 接替 接任 当选 转岗 转为 转到 更正 纠正 其实 重写",
    ),
    (
        Role::End,
        "dropped retired deprecated cancelled canceled terminated stopped quit lost removed revoked withdrawn churned deleted discontinued abolished \
         取消 停用 停止 下线 终止 废弃 废止 撤销 不再",
    ),
    (Role::Now, "now currently nowadays henceforth 现在 目前 如今 已 已经 今后 以后 现"),
    (Role::From, "from 从 原来 原先 之前"),
    (Role::Also, "also too additionally another 也 还 另 另外 同时 兼任"),
    (
        Role::Only,
        "only all sole solely exclusively always everything entirely 只 只能 仅 独家 唯一 一律 统一 全部 全 整体 所有 均",
    ),
    (Role::Past, "formerly previously 以前 曾 曾经 过去"),
    (
        Role::Above,
        "more above exceed exceeds after later longer minimum least 超过 高于 多于 晚于 以上 至少 最少 最低 满",
    ),
    (Role::Below, "less fewer below before until earlier 低于 少于 早于 以下 不足"),
];

/// Runs of words that play one part, with the words that stand for them.
pub(super) const PHRASES: &[(&str, &str)] = &[
    ("no longer", "stopped"),
    ("any more", "anymore"),
    ("any longer", "anymore"),
    ("taken over", "replaced"),
    ("took over", "replaced"),
    ("takes over", "replaced"),
    ("instead of", "instead not"),
    ("rather than", "not"),
    ("home city", "live"),
    ("works at", "employer is"),
    ("works for", "employer is"),
    ("user moved to", "user now lives in"),
    ("用户搬到", "用户现在住在"),
    ("used to", "formerly"),
    ("free of charge", "free"),
    ("free of", "without"),
    ("a full ", "one "),
    ("every other ", "every 2 weeks "),
    ("out of service", "not running"),
    ("taken off", "removed"),
    ("these days", "now"),
    ("as well", "also"),
    ("turned on", "enabled"),
    ("turned off", "disabled"),
    ("won't", "will not"),
    ("can't", "can not"),
    ("n't", " not"),
    ("不再", " 不再 "),
    ("dropped to", "lowered to"),
];

/// The words of each group mean the same. A word after `!` means the opposite of the first.
const SAME: &[&str] = &[
    "enable !disable",
    "open !closed",
    "require mandatory compulsory !optional",
    "public !private",
    "include !exclude",
    "accept !reject !refuse",
    "like love enjoy !dislike !hate",
    "active !inactive",
    "pass succeed !fail",
    "automatic automated automatically !manual !manually",
    "senior !junior",
    "online !offline",
    "true !false",
    "internal !external",
    "permanent !temporary",
    "encrypted !unencrypted",
    "自动 !手动 !手工 !人工",
    "全职 !兼职",
    "线上 !线下",
    "同意 赞成 !反对 !拒绝",
    "参加 !放弃 !退出",
    "available !unavailable",
    "support !unsupported",
    "price fee charge bill invoice retail !free",
    "budget funding",
    "retain retention",
    "customer client",
    "limit cap capped maximum max",
    "database db",
    "repository repo",
    "production prod",
    "supplier vendor supply provider buy purchase",
    "owner own responsible",
    "meeting meet",
    "mail email",
    "live reside",
    "住 住在 居住 住址",
    "date time",
    "时间 日期",
    "保留 保存",
    "电话 手机号 手机 号码",
    "发布 上线",
    "employee staff",
    "开启 启用 打开 !关闭",
    "有效 !失效 !无效",
    "收费 收 付 付费 收取 !免费",
    "目标 指标",
    "周期 频率 节奏",
    "喜欢 喜爱 爱 !讨厌",
    "支持 !不支持",
    "价格 单价 售价 定价 费用",
    "负责 负责人 主管 带队",
    "供应商 供应 供货 采购",
    "期限 时限 时长",
    "上限 限制 最多 最大 额度",
];

/// A thing has one of each of these at a time, so two people cannot both be it.
const POSTS: &str = "lead owner head manager chair approve approver maintain maintainer captain director ceo cto cfo president contact call \
    负责 经理 总监 组长 店长 主席 主任 总裁 队长 联系人 对接人 审批 值班 担任";

/// After these too there is room for one value only.
const SINGLE_VALUED: &str = "live write report prefer 住 偏好 汇报";

/// After these there is room for many things.
const MANY_VALUED: &str = "support accept like speak include require offer provide available work integrate learn mentor \
    ask know serve sell sold hold contain has have can may our own lead manage 有 可以 能 会 需要 必须 持有 依赖 我们 支持 接入 喜欢 包括 包含 提供 负责 通过 兼容 覆盖 销售 擅长 学习";

/// Nearly every statement could have these, so they say little about which thing is meant.
const GENERAL: &str = "user new team company people date system service server project work 用户 新 国内 团队 时间 系统 服务 服务器 项目 工作 环境";

/// The number after one of these names a thing, as in "room 4", if the statement goes on to say something about it.
const NUMBERED: &str = "step room line floor building phase stage sprint node rack bay gate level tier item entry ticket \
    order invoice version issue chapter section page number no group team week day server site zone";

static BY_WORD: LazyLock<HashMap<String, Role>> = LazyLock::new(|| {
    ROLES.iter().flat_map(|&(role, words)| words.split_whitespace().map(move |word| (word.to_owned(), role))).collect()
});

/// The meaning of each stem in `SAME`, and whether it is the opposite.
static MEANINGS: LazyLock<HashMap<String, (String, bool)>> = LazyLock::new(|| {
    let mut meanings = HashMap::new();
    for group in SAME {
        let first = stem(group.split(' ').next().unwrap_or_default());
        for word in group.split(' ') {
            meanings.insert(stem(word.trim_start_matches('!')), (first.clone(), word.starts_with('!')));
        }
    }
    meanings
});

/// The part that a folded word plays, or `None` if it says what the statement is about.
pub(super) fn role_of(word: &str) -> Option<Role> {
    let without = |ending: &str| word.strip_suffix(ending).filter(|base| base.len() > 2);
    let bases = [without("s"), without("es"), without("d"), without("ed"), without("ing")];
    let is_verb = |role: &Role| matches!(role, Role::Verb | Role::Is | Role::Not);
    let inflected = || bases.into_iter().flatten().find_map(|base| BY_WORD.get(base).copied().filter(is_verb));
    BY_WORD.get(word).copied().or_else(inflected)
}

/// A key that is equal for words of one meaning, and whether the word negates that meaning.
pub(super) fn meaning_of(word: &str) -> (String, bool) {
    let stem = stem(word);
    MEANINGS.get(&stem).cloned().unwrap_or((stem, false))
}

fn stems(words: &str) -> HashSet<String> {
    words.split_whitespace().map(stem).collect()
}

pub(super) fn is_single_valued(key: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| SINGLE_VALUED.split(' ').collect());
    WORDS.contains(key)
}

pub(super) fn is_many_valued(key: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| MANY_VALUED.split_whitespace().collect());
    static STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| stems(MANY_VALUED));
    STEMS.contains(key) || WORDS.contains(key)
}

pub(super) fn is_general(key: &str) -> bool {
    static STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| stems(GENERAL));
    STEMS.contains(key)
}

/// Whether the key of a word names a post. A Chinese post may be the end of a longer word.
pub(super) fn is_post(key: &str) -> bool {
    static STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| stems(POSTS));
    let chinese_endings = key.char_indices().filter(|(_, c)| !c.is_ascii()).map(|(at, _)| &key[at..]);
    [key].into_iter().chain(chinese_endings).any(|ending| STEMS.contains(ending))
}

pub(super) fn is_numbered(key: &str) -> bool {
    static STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| stems(NUMBERED));
    STEMS.contains(key)
}
