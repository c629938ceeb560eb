//! What a question to the memory is about, apart from the words that any such question has.

use std::collections::HashMap;
use std::sync::LazyLock;

use ymem_text::{fold, han_words, is_stop_word, stem};

/// Verbs and nouns that ask for one type of record.
const TYPE_WORDS: &[(&str, &str)] = &[
    ("decision", "decide decision agree choose settle 决定 决策 决议 商定 敲定 定 定下 确定 结论"),
    ("lesson", "learn learnt lesson 学到 学 教训 经验"),
    ("commit", "promise commitment 承诺 答应"),
];
/// Words that ask for work in progress.
const TASK_WORDS: &str = "task todo work open unfinished pending progress resume continue ongoing doing left \
    任务 待办 工作 进度 进展 继续 未完成 进行 在做";
/// Words that ask for anything at all.
const VAGUE_WORDS: &str = "happen discuss talk say tell note remember record change new thing anything everything \
    something make get go on show list give summary summarize summarise recap update meeting please \
    我 我们 咱们 你 你们 大家 都 做 干 说 聊 谈 讨论 发生 记 记录 记住 记下 事 事情 啥 内容 东西 过 新 变化 变更 \
    总结 一下 下 请 还 没有 开会 会议 出 中 里 到";

#[derive(Clone, Copy)]
enum Asks {
    Type(&'static str),
    Tasks,
    Anything,
}

/// The words of those lists, by their stems.
static WORDS: LazyLock<HashMap<String, Asks>> = LazyLock::new(|| {
    let by_type = TYPE_WORDS.iter().map(|&(kind, list)| (Asks::Type(kind), list));
    let lists = by_type.chain([(Asks::Tasks, TASK_WORDS), (Asks::Anything, VAGUE_WORDS)]);
    lists.flat_map(|(asks, list)| list.split(' ').map(move |word| (stem(word), asks))).collect()
});

#[derive(Default, Debug)]
pub struct Question {
    /// Whether it has a word that says what it is about.
    pub has_topic: bool,
    /// The type of record that it asks for.
    pub kind: Option<&'static str>,
    pub asks_for_tasks: bool,
}

impl Question {
    pub fn of(text: &str) -> Self {
        let text = fold(text);
        let is_han = |c: char| ('\u{4e00}'..='\u{9fff}').contains(&c);
        let others = text.split(|c: char| !c.is_alphanumeric() || is_han(c));
        let runs = text.split(|c| !is_han(c)).filter(|run| !run.is_empty());
        let words = others.chain(runs.flat_map(han_words).map(|(word, _)| word));
        let mut question = Self::default();
        for word in words.filter(|word| !word.is_empty() && !is_stop_word(word)).map(stem) {
            match WORDS.get(&word) {
                Some(Asks::Type(kind)) => question.kind = Some(kind),
                Some(Asks::Tasks) => question.asks_for_tasks = true,
                Some(Asks::Anything) => {}
                None => question.has_topic = true,
            }
        }
        question
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_of_its_own_gives_a_question_a_topic() {
        for (text, wanted) in [
            ("What did we decide", (false, Some("decision"), false)),
            ("我们 决定了什么？", (false, Some("decision"), false)),
            ("what was I working on", (false, None, true)),
            ("what did we learn about Redis", (true, Some("lesson"), false)),
            ("部署 出了什么问题", (true, None, false)),
        ] {
            let Question { has_topic, kind, asks_for_tasks } = Question::of(text);
            assert_eq!((has_topic, kind, asks_for_tasks), wanted, "{text}");
        }
    }
}
