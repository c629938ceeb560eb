//! What ymem knows about English, Chinese and Russian words: stems and stop words.

use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use rustc_hash::{FxHashMap, FxHashSet};

const ENGLISH_STOP_WORDS: &str = "a about all also am an and any are as at be been being both but by can could d did do does \
    doing done for from had has have having he her hers him his how i if in into is it its ll m may me might must my of on \
    or our re s shall she should so some such t than that the their them then there these they this those to us ve was we \
    were what when where which while who whom whose why will with would you your";

const CHINESE_STOP_WORDS: &str = "的 了 是 在 和 与 及 或 吗 呢 吧 啊 什 么 哪 怎 谁 何 这 那 个 些 有 被 把 为 于 之 其 \
    什么 怎么 怎样 怎么样 如何 为何 为什么 哪个 哪些 哪里 哪儿 哪一 哪种 多少 是否 请问 何时 何处 一个";

const FILLERS: &str = "a an and are as at be by for from in is it of on or that the this to was with 的 了 是 在 和";

/// The stems of words with which a sentence asks for something, or for what someone said.
const REQUEST_STEMS: &str = "describ discuss explain mention pleas say summar summaris talk tell think";

/// Irregular forms that the stemmer does not reduce, as `base:form,form`. Forms that are also other words (left, saw,
/// found) are omitted.
const IRREGULAR: &str = "become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought \
    catch:caught child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten \
    fall:fell,fallen feel:felt fight:fought fly:flew,flown foot:feet forget:forgot,forgotten freeze:froze,frozen \
    get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden hold:held index:indices \
    keep:kept know:knew,known lose:lost make:made man:men mean:meant meet:met mouse:mice pay:paid ride:rode,ridden run:ran \
    say:said see:seen sell:sold send:sent shoot:shot sing:sang,sung sleep:slept speak:spoke,spoken spend:spent \
    stand:stood steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown \
    tooth:teeth understand:understood wear:wore,worn win:won woman:women write:wrote,written";

static STOP_WORDS: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| ENGLISH_STOP_WORDS.split_whitespace().chain(CHINESE_STOP_WORDS.split_whitespace()).collect());

static BASE_FORMS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let entries = IRREGULAR.split_whitespace().filter_map(|entry| entry.split_once(':'));
    entries.flat_map(|(base, forms)| forms.split(',').map(move |form| (form, base))).collect()
});

/// Whether a folded word says little about what a query is after.
pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(word)
}

/// Whether a stop word is so common that a search ignores it, unless the query has no other word.
pub fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler == word)
}

/// Whether a stem belongs to the way of asking, as in "summarize the discussion of" and "what did she say about".
pub fn is_request_stem(stem: &str) -> bool {
    REQUEST_STEMS.split(' ').any(|own| own == stem)
}

/// The term under which a folded word is indexed.
pub fn stem(word: &str) -> String {
    let mut stem = String::new();
    Stems::default().with(word, |found| stem.push_str(found));
    stem
}

/// A cache of English stems, since most words repeat. Keys and stems are stored inline, so a hit follows no pointer.
#[derive(Default)]
pub(crate) struct Stems(FxHashMap<u128, ([u8; 15], u8)>);

impl Stems {
    const CAPACITY: usize = 50_000;
    /// The longest word that is stemmed. At five bits a letter, this many letters fit in a `u128` key.
    const MAX_LETTERS: usize = 25;

    /// Calls `found` with the stem of a folded word. Anything but an English or a Russian word is its own stem.
    #[inline]
    pub fn with(&mut self, word: &str, found: impl FnOnce(&str)) {
        let pack = |key: u128, letter: u8| letter.is_ascii_lowercase().then(|| key << 5 | u128::from(letter & 31));
        let Some(key) = (3..=Self::MAX_LETTERS).contains(&word.len()).then(|| word.bytes().try_fold(0, pack)).flatten()
        else {
            let is_russian = word.chars().all(|c| matches!(c, 'а'..='я'));
            return if is_russian { found(&Stemmer::new(Algorithm::Russian).stem(word)) } else { found(word) };
        };
        if let Some((letters, length)) = self.0.get(&key) {
            let stem = &letters[..usize::from(*length)];
            // Most stems are a prefix of their word. Slicing the word then avoids a UTF-8 check.
            let is_prefix = stem.len() <= word.len() && stem.iter().zip(word.bytes()).all(|(a, b)| *a == b);
            return found(if is_prefix { &word[..stem.len()] } else { str::from_utf8(stem).unwrap_or(word) });
        }
        let stem = Stemmer::new(Algorithm::English).stem(BASE_FORMS.get(word).copied().unwrap_or(word));
        found(&stem);
        let mut letters = [0; 15];
        if let Some(start) = letters.get_mut(..stem.len()) {
            start.copy_from_slice(stem.as_bytes());
            if self.0.len() >= Self::CAPACITY {
                self.0.clear();
            }
            self.0.insert(key, (letters, stem.len() as u8));
        }
    }
}
