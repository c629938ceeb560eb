//! The words by which a request to remember is told from other uses of "remember", in English and Chinese.
//!
//! They are matched against folded text, so they are in lower case and Simplified, with ASCII commas and colons.

use std::sync::LazyLock;

use regex::Regex;

/// Words that say that something is meant beyond the work at hand.
const LASTING: &str = r"\b(?:(?:for|in) (?:all |any |every |the |my |our )*(?:future|later|next time|good|coming|other sessions)(?: [a-z]+s\b| reference| use| work| correspondence)?|next time|going forward|from (?:now|here|today) on(?:wards?)?|permanent(?:ly)?|forever|long[- ]term|(?:across|between|in every|in all|for all) (?:my |our )?(?:session|chat|conversation|project)s?|as a (?:[a-z]+ )?rule|standing|(?:in|to|into|for) (?:your |the |our )?(?:[a-z-]+ )?memory|your notes)\b|以后|今后|往后|日后|之后都|永远|永久|长期|一直|随时|任何时候|下次|以备[后日]|备用|备忘|记忆|脑子里|心里";
/// Nouns for what is to be remembered.
const THING: &str = r"\b(?:thing|something|rule|preference|fact|detail|decision|convention|habit|policy|lesson|info|information|reminder|one)s?\b|规[则矩定范]|偏好|习惯|约定|决定|原则|经验|教训|知识点|叫法|信息|事儿?|内容|要求";
/// Words of courtesy, stress and reference, which make no statement.
const FILLER: &str = r"\b(?:please|pls|plz|kindly|thanks|thank|ok|okay|oh|hey|hi|btw|fyi|also|and|but|so|now|just|first|finally|privately|u|beyond|chat|on|shared|whole|all|let|always|try|make sure|be sure|take|in|from|with|going|too|really|do|a|an|the|this|that|it|them|following|more|another|quick|small|little|important|here|s|is|for|about|of|to|me|us|my|our|you|your|team|can|could|would|will|away|down|well|right|yes|general|by way|as)\b|请|你|您|们|帮忙?|给我|替我|我的?|麻烦|劳驾|烦|拜托|希望|想|能不能|能否|能|可以|可|务必|一定|必须|千万|牢|好好|最好|一并|赶紧|特别|郑重|认真|以|用|顺[便手带]|它|咯|啰|嘛|呗|喽|另外|还有|对了|最后|然后|先|再|都|也|只?要|得|就行|让|把|将|在|以及|一下|一?[个条件点项]|这|那|此|该|下面|以下|如下|上面|以上|有|说|小|重要|[了哈啊哦吧呀啦的去里中吗好]|谢谢|多谢|辛苦|对话|会话|工作|有效|共享|团队|为|数";

fn compile(pattern: &str) -> Regex {
    let pattern = pattern.replace("LASTING", LASTING).replace("THING", THING).replace("FILLER", FILLER);
    crate::pattern::compile(&pattern)
}

/// The verb of a request. A `reminder` is mostly said of the work at hand, and `filing` may as well be of a file.
pub(super) static VERB_OF_REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(?:re?m[ea]m?m?be?r(?:ed|ing)?|memori[sz]e|(?:make|keep|take|leave) a (?:[a-z]+ )?note(?: of)?|",
        r"(?:note|jot|write) (?:this |that |it )?down|update your (?:memory|notes)|add (?:this|that|it) to (?:what you know|your notes)|for future reference|",
        r"(?:add|create|make|save|store) (?:a|this as a) memory(?: saying)?|for (?:your|the|our) (?:[a-z-]+ )?memory|(?:sav|stor|record)(?:e|ing)? the fact|put (?:this|that|it) on record|",
        r"(?:save|store|add|put|keep|commit|record|log|pin|stick|write|file|lock|burn) (?:this |that |it |the following )?",
        r"(?:to|in|into) (?:your |the |our )?(?:[a-z-]+ )?memory)\b|",
        r"(?:牢|切|谨|铭)记住?|请记忆|(?:存|加|添加|新增|写|建)一?[个条]记忆|留一?[个条](?:长期)?记录|备忘一下|更新(?:一下)?(?:你的)?记忆|",
        r"(?:保存|存|加|添加|写|记录?|放)(?:到|进|入|在)\p{Han}{0,5}(?:记忆|备忘录?|脑子|心里)|",
        r"记(?:住|下来|一下|下|好|着|牢|清楚|上|一[条笔记]|[个件]\p{Han}{0,3}(?:事|备忘))|",
        r"(?<reminder>\b(?:(?:don't|do not|never) (?:ever )?forget|(?:keep|bear) (?:this |that |it )?in mind|note)\b|",
        r"记得|(?:别|不要|不能|不许)再?忘(?:了|记|掉)?)|",
        r"(?<filing>\b(?:saved?|stored?|keep|learn|file|hold on ?to|record|log|pin|stick|retain|persist)\b|",
        r"保存(?:下来|一下|为)?|存(?:一下|下来|起来|档|着)|记录(?:下来|一下)|留个底|备注一下|记[到在进入]\p{Han}{1,6}[里上中])",
    ))
});
/// How the words before the verb end, if the agent is the one who is asked.
pub(super) static ADDRESSING: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?:\b(?:please|kindly|(?:you|u|(?:agent|assistant)s?(?: [a-z]+){0,4}|everyone|sure|THING) to|you(?:'d|'ll)?(?: (?:should|must|can|could|",
        r"will|need to|have to|mind))?|and|so|worth|(?:want|like|need) (?:this|it|that)|i'd like)|",
        r"你|您|请|帮|麻烦|劳驾|拜托|THING)(?: |LASTING|FILLER)*$|",
        r"^\p{Han}{0,6}(?:你|您|请|麻烦|以后|今后|往后)\p{Han}{0,10}$|^(?:when|whenever) you\b|^请?[把将].{1,30}$|^[这那].{1,6}[要得]$|(?:agent|助手)\s*(?:FILLER)*$",
    ))
});
/// What shows, before the verb, that nothing is being asked for now.
pub(super) static NOT_ASKING: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(?:not|no need|if i|told|said|says|how|what|why|who|did|do you|does|wanted|going to ask|i'll|thanks for)\b|n't|",
        r"不是|不用|不要|不必|不需|无需|别|没|还$|假如|如果|本来|之前|上次|怎么|什么|如何|(?:^|[^论管])哪|等会|待会|稍后|提醒|告诉|",
        r"让[^你您其所]|把每|\b(?:was|were)\b|\b(?:the|my) $|函数|页面|功能|程序|系统|用户|(?:^|[^帮给替])我(?:得|要|会|先|已经|来|都|也|一定)*$",
    ))
});
/// What makes a question a polite request.
pub(super) static POLITE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\b(?:(?:can|could|would|will) (?:you|u)|may i|can i|please)\b|, (?:ok|okay|yeah)\?|帮|请|麻烦|能不能|能否|^(?:你能|可以)记住我|[好行]吗",
    )
});
/// What shows, earlier in the sentence, that the request is someone else's.
pub(super) static REPORTED: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\b(?:say|says|said|wrote|writes|reads|told me)[,:]|[说写][着道]?:|//|(?:^| )# "));
pub(super) static IS_LASTING: LazyLock<Regex> =
    LazyLock::new(|| compile(r"LASTING|\b(?:always|never|ever|every|whenever)\b|一律|每次|统一"));
pub(super) static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(?:privately|in confidence|between (?:us|you and me)|(?:keep|is|it's) (?:this |that |it )?(?:private|confidential|",
        r"personal|a secret|to yourself)|(?:don't|do not|never) (?:tell|share|mention))\b|",
        r"保密|私事|私下|私人|隐私|(?:别|不要)(?:告诉|外传|说出去|让.{1,4}知道|跟.{1,4}说)",
    ))
});
pub(super) static NAMES_A_THING: LazyLock<Regex> = LazyLock::new(|| compile(r"THING"));
/// All that a clause has which only comments on the request.
pub(super) static COMMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"LASTING|THING|FILLER|[^\p{L}\p{N}]"));
/// A clause that gives the reason for the request, and states nothing.
pub(super) static REASON: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"^(?:(?:just )?so (?:you|that|the other|we|i)|it'll|you'll|i've told|i keep|before (?:we|you|i)|sorry|which i\b|and (?:then )?(?:redo|fix|update))|",
        r"^(?:以后|之后|往后|下次|后面|日后).{0,8}(?:用到|用得[到着上]|要用|问我了?|碰到|知道|别漏)$|^以?[备便].{0,6}$|^说[过了]|不想每次|^免得|^省得|^这是.{0,8}(?:THING)$",
    ))
});
/// A clause that says what follows from a statement before it.
pub(super) static CONSEQUENCE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?:以后|今后|往后|之后|下次|不是|(?:so|not|it|when|whenever|for)\b)"));
/// What ties something to the work at hand.
pub(super) static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(?:yesterday|last (?:night|time)|last week(?:$|[^ ]| [^o])|this is|halfway|we(?:'re| are) in a|for now|right now|this time|this once|",
        r"for this|today|tonight|yet|just now|(?:i|you|he's|she's) just|above|below|attached|line \d+|and then|",
        r"(?:this|that|these|those) (?:file|function|pr|branch|reply|change|commit|task|script|test|one|call|session|chat|run)s?)\b|",
        r"帮我|这次|本次|刚才|刚刚|待会|等下|等会|一会|今天|暂时|现在(?:的|只|是在|先)|先别|马上|还没|没做|中间结果|改完|然后|我问的|[这那]个?(?:文件|函数|分支|任务|脚本)",
    ))
});
/// What a question, a memory of the past, or a mere noun starts or ends with.
pub(super) static NO_STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"^(?:how|what|why|where|who|which|me|if|whether|anything|any of|a few|something|things)\b|^when [^,]*\b(?:ed|was|were|took|we)\b[^,]*$|",
        r"^(?:的|没|以前|当年|小时候|那时|上次|上回|这么|那么|了)|[吗呢么]$|什么|怎么|哪些|多[少长久]",
    ))
});
/// What shows that a text is a sentence, and not just the name of something.
pub(super) static VERB: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(?:i|we|you|they|he|she|is|are|was|were|has|have|must|should|can|cannot|will|always|never|only|not|no|use|go|",
        r"goes|need|get|call|[a-z]+n't|[a-z]{2,}(?:[^s'\s]s|ed) \S+)\b|",
        r"^我[^这]|^咱|[是在为叫要不都每只对有改由找归按遵走放得]|用[^户]|喜欢|习惯|偏好|负责|必须|一律|统一|默认|固定|称呼|保留|禁止|\p{Han} ?[0-9]",
    ))
});
/// A line after which the user has pasted someone else's text.
pub(super) static PASTING: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(?:summari[sz]e|translate|proofread|rewrite|review|reply to|wrote|says|said|below|following|here's|here is|",
        r"pasted|forwarded)\b|[:?]$|总结|翻译|下面|以下|如下|润色|这封|这段",
    ))
});
/// These three are matched against the text as it was typed.
pub(super) static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| compile(r#""[^"]*"|“[^”]*”|「[^」]*」|《[^》]*》|‘[^’]*’|`[^`]*`|(?:^|\s)'[^']*'"#));
pub(super) static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| compile(r"[。！？]|[.!?]+(?:\s+|$)"));
pub(super) static CLAUSE_END: LazyLock<Regex> =
    LazyLock::new(|| compile(r"[，；：（）]| \(|\)|[,;:](?:\s+|$)|\s[-–—]+\s|——|—"));
