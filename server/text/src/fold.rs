//! Folds width, case, accents and Traditional characters, and maps each folded character to its original bytes.

use std::sync::LazyLock;

use hanconv::RawDictionary;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{compose, decompose_compatible, is_combining_mark};

use crate::inline_marks;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Class {
    Lower,
    Upper,
    Digit,
    Han,
    /// Kana, Hangul, Thai and other scripts whose words cannot be found by splitting at spaces.
    Unspaced,
    Emoji,
    Other,
}

impl Class {
    pub fn is_alphanumeric(self) -> bool {
        matches!(self, Self::Lower | Self::Upper | Self::Digit)
    }

    pub fn is_unspaced(self) -> bool {
        matches!(self, Self::Han | Self::Unspaced)
    }
}

/// One folded character.
#[derive(Clone, Copy)]
pub(crate) struct Unit {
    /// Its byte offset in the folded text.
    pub at: u32,
    /// `start..end` is the range of bytes in the original text that this character came from.
    pub start: u32,
    pub end: u32,
    pub class: Class,
}

#[derive(Default)]
pub(crate) struct Folded {
    pub text: String,
    /// Ends with a sentinel of class `Other`, so that looking one ahead is always safe.
    pub units: Vec<Unit>,
}

const fn may_start_mark(byte: u8) -> bool {
    matches!(byte, b'\\' | b'&' | b'*' | b'=' | b'<')
}

/// The class of each byte that is a whole character and starts no mark.
static PLAIN: [Option<Class>; 256] = {
    let mut classes = [None; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        classes[byte as usize] = match byte {
            b'a'..=b'z' => Some(Class::Lower),
            b'A'..=b'Z' => Some(Class::Upper),
            b'0'..=b'9' => Some(Class::Digit),
            _ if may_start_mark(byte) => None,
            _ => Some(Class::Other),
        };
        byte += 1;
    }
    classes
};

const HAN_FIRST: usize = 0x4e00;
const HAN_LAST: usize = 0x9fff;

/// Characters that people write for each other, each followed by the one that it is folded to.
const VARIANTS: &str = "妳你 帐账 祕秘 靑青 戸户 黒黑";

/// The radicals that PDF files put in place of the characters that look the same, each followed by that character.
/// Unicode itself folds only those of the Kangxi block.
const RADICALS: &str = "⺁厂⺇几⺌小⺎兀⺒巳⺓幺⺝月⺠民⻁虎⻄西⻅见⻆角⻉贝⻋车⻑長⻓长⻔门⻗雨⻘青⻙韦⻚页⻛风⻜飞⻝食⻢马\
                        ⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻪黾⻫斉⻬齐⻭歯⻮齿⻯竜⻰龙⻱龜⻲亀";

/// The digit 0 of the Arabic, Persian, Indian and South-East Asian scripts. The other nine follow each.
const ZEROS: [u32; 16] =
    [0x660, 0x6f0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xe50, 0xed0, 0xf20, 0x1040, 0x17e0];

struct Simplified {
    common: Vec<char>,
    rare: FxHashMap<char, char>,
}

static SIMPLIFIED: LazyLock<Simplified> = LazyLock::new(|| {
    let first = |(from, to): (&str, &str)| Some((from.chars().next()?, to.chars().next()?));
    let mut pairs: FxHashMap<char, char> = RawDictionary::TSCharacters.iter().filter_map(first).collect();
    // Taiwan writes 著 for both 著 and 着. Only context tells them apart, so they are folded to one character.
    pairs.insert('著', '着');
    pairs.extend(VARIANTS.split(' ').filter_map(|pair| first(pair.split_at(pair.len() / 2))));
    // A simplified form can itself have a simplified form, so follow the mapping up to three times.
    let settle = |c: char| (0..3).fold(c, |c, _| pairs.get(&c).copied().unwrap_or(c));
    let mut table = Simplified { common: ('\u{4e00}'..='\u{9fff}').collect(), rare: FxHashMap::default() };
    for &from in pairs.keys() {
        match from as usize {
            HAN_FIRST..=HAN_LAST => table.common[from as usize - HAN_FIRST] = settle(from),
            _ => drop(table.rare.insert(from, settle(from))),
        }
    }
    table
});

impl Folded {
    pub fn load(&mut self, original: &str) {
        self.clear();
        for (start, c) in original.char_indices() {
            self.push_char(c, start as u32, (start + c.len_utf8()) as u32);
        }
        self.finish(original);
    }

    /// As `load`, with escapes, entities and the marks inside a word read as they are displayed.
    pub fn load_as_displayed(&mut self, original: &str) {
        self.clear();
        let mut chars = original.chars();
        while let Some(c) = chars.next() {
            let end = original.len() - chars.as_str().len();
            let start = end - c.len_utf8();
            if c.is_ascii_alphanumeric() {
                chars = original[self.push_plain_run(original, start)..].chars();
                continue;
            }
            let follows_han = || self.units.last().is_some_and(|last| last.class == Class::Han);
            let may_be_mark = u8::try_from(c).is_ok_and(may_start_mark) || (c.is_whitespace() && follows_han());
            match may_be_mark.then(|| inline_marks::read(original, start)).flatten() {
                None => self.push_char(c, start as u32, end as u32),
                Some((displayed, length)) => {
                    if let Some(displayed) = displayed {
                        self.push_char(displayed, start as u32, (start + length) as u32);
                    }
                    chars = original[start + length..].chars();
                }
            }
        }
        self.finish(original);
    }

    /// Adds the ASCII characters from `start` up to the next that may be a mark, and returns where they end. Most text is
    /// such runs, and they need no branch for each character.
    fn push_plain_run(&mut self, original: &str, start: usize) -> usize {
        let length =
            original.as_bytes()[start..].iter().take_while(|&&byte| PLAIN[usize::from(byte)].is_some()).count();
        let run = &original[start..start + length];
        let at = self.text.len();
        self.text.push_str(run);
        self.text[at..].make_ascii_lowercase();
        self.units.extend(run.bytes().enumerate().map(|(index, byte)| Unit {
            at: (at + index) as u32,
            start: (start + index) as u32,
            end: (start + index + 1) as u32,
            class: PLAIN[usize::from(byte)].unwrap_or(Class::Other),
        }));
        start + length
    }

    fn clear(&mut self) {
        self.text.clear();
        self.units.clear();
    }

    fn finish(&mut self, original: &str) {
        let end = original.len() as u32;
        self.units.push(Unit { at: self.text.len() as u32, start: end, end, class: Class::Other });
    }

    #[inline(always)]
    fn push_char(&mut self, c: char, start: u32, end: u32) {
        match c {
            'a'..='z' => self.push(c, Class::Lower, start, end),
            'A'..='Z' => self.push(c.to_ascii_lowercase(), Class::Upper, start, end),
            '0'..='9' => self.push(c, Class::Digit, start, end),
            '\0'..='\x7f' => self.push(c, Class::Other, start, end),
            '\u{4e00}'..='\u{9fff}' => self.push_han(c, start, end),
            _ => self.push_decomposed(c, start, end),
        }
    }

    #[inline(never)]
    fn push_decomposed(&mut self, c: char, start: u32, end: u32) {
        decompose_compatible(c, |piece| self.push_piece(usual_form(piece), start, end));
    }

    /// The folded text of units `from..to`.
    #[inline]
    pub fn slice(&self, from: usize, to: usize) -> &str {
        &self.text[self.units[from].at as usize..self.units[to].at as usize]
    }

    /// The folded text from a unit on.
    #[inline]
    pub fn rest(&self, from: usize) -> &str {
        &self.text[self.units[from].at as usize..]
    }

    /// The first byte of a unit's folded character; 0 for the sentinel.
    #[inline]
    pub fn byte(&self, unit: usize) -> u8 {
        self.text.as_bytes().get(self.units[unit].at as usize).copied().unwrap_or(0)
    }

    /// The unit that starts at a byte offset of the folded text.
    pub fn unit_at(&self, byte: usize) -> usize {
        self.units.partition_point(|unit| (unit.at as usize) < byte)
    }

    #[inline]
    fn push(&mut self, c: char, class: Class, start: u32, end: u32) {
        self.units.push(Unit { at: self.text.len() as u32, start, end, class });
        self.text.push(c);
    }

    fn push_han(&mut self, c: char, start: u32, end: u32) {
        // Chinese lines can wrap inside a word, so drop a single line break between two Han characters.
        if self.text.ends_with('\n') && matches!(self.units[..], [.., Unit { class: Class::Han, .. }, _]) {
            self.text.pop();
            self.units.pop();
        }
        let simplified = match c as usize {
            HAN_FIRST..=HAN_LAST => SIMPLIFIED.common[c as usize - HAN_FIRST],
            _ => SIMPLIFIED.rare.get(&c).copied().unwrap_or(c),
        };
        self.push(simplified, Class::Han, start, end);
    }

    fn push_piece(&mut self, c: char, start: u32, end: u32) {
        // The short i of Russian is a letter of its own, on which word endings depend.
        let makes_short_i = c == '\u{306}' && self.text.ends_with('и');
        if is_ignorable(c) && !makes_short_i {
            if let Some(last) = self.units.last_mut().filter(|_| is_combining_mark(c)) {
                last.end = end;
            }
            return;
        }
        // Kana with voicing marks and Hangul syllables are letters in their own right: recompose them.
        if let (Some(last), Some(previous)) = (self.units.last_mut(), self.text.chars().next_back())
            && let Some(composed) = compose(previous, c)
        {
            last.end = end;
            self.text.pop();
            self.text.push(composed);
            return;
        }
        match classify(c) {
            Class::Han => self.push_han(c, start, end),
            class @ (Class::Lower | Class::Upper) => {
                for lower in c.to_lowercase() {
                    match plain_letters(lower) {
                        Some(letters) => letters.chars().for_each(|letter| self.push(letter, class, start, end)),
                        None => self.push(lower, class, start, end),
                    }
                }
            }
            class => self.push(plain_punctuation(c), class, start, end),
        }
    }
}

/// Whether a character is a mark that people leave out when they type, or is not displayed at all.
fn is_ignorable(c: char) -> bool {
    let is_accent = matches!(c, '\u{300}'..='\u{36f}');
    let is_hebrew_point = matches!(c, '\u{591}'..='\u{5c7}') && is_combining_mark(c);
    let is_arabic_mark = matches!(c, '\u{610}'..='\u{6ed}') && (is_combining_mark(c) || c == '\u{640}');
    let is_invisible = matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    let sets_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let selects_variant = matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    is_accent || is_hebrew_point || is_arabic_mark || is_invisible || sets_direction || selects_variant
}

/// Folds what Unicode keeps apart and people do not: radicals, the digits of other scripts, and the letters in which
/// Arabic and Persian keyboards differ.
fn usual_form(c: char) -> char {
    match c {
        '\u{2e80}'..='\u{2ef3}' => RADICALS.chars().skip_while(|&radical| radical != c).nth(1).unwrap_or(c),
        'ٱ' => 'ا',
        'ى' | 'ی' => 'ي',
        'ک' => 'ك',
        'ة' | 'ە' | 'ہ' => 'ه',
        '٫' => '.',
        '٬' => ',',
        '\u{660}'..='\u{17e9}' => {
            ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10)).unwrap_or(c)
        }
        _ => c,
    }
}

fn classify(c: char) -> Class {
    match c {
        '\u{3005}' | '\u{3007}' | '\u{3400}'..='\u{9fff}' if c.is_alphanumeric() => Class::Han,
        '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' => Class::Han,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{11ff}' | '\u{1780}'..='\u{17ff}' => Class::Unspaced,
        '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{318f}' | '\u{ac00}'..='\u{d7ff}' => Class::Unspaced,
        '\u{2600}'..='\u{27bf}' | '\u{2b50}' | '\u{1f300}'..='\u{1faff}' => Class::Emoji,
        _ if c.is_numeric() => Class::Digit,
        _ if c.is_uppercase() => Class::Upper,
        _ if c.is_alphabetic() || is_combining_mark(c) => Class::Lower,
        _ => Class::Other,
    }
}

/// The usual replacements for letters that Unicode does not decompose, as typed on a keyboard that lacks them.
fn plain_letters(c: char) -> Option<&'static str> {
    Some(match c {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'ł' => "l",
        'đ' => "d",
        'ı' => "i",
        'ς' => "σ",
        _ => return None,
    })
}

fn plain_punctuation(c: char) -> char {
    match c {
        '\u{2010}' | '\u{2212}' => '-',
        '\u{2019}' => '\'',
        _ => c,
    }
}

/// Folds `text` into the form in which searches compare it.
pub fn fold(text: &str) -> String {
    let mut folded = Folded::default();
    folded.load(text);
    folded.text
}

/// The folded letters and digits of `text`, so that `Q3 budget` and `q3_Budget` are the same.
pub fn squash(text: &str) -> String {
    let mut folded = if text.is_ascii() { text.to_ascii_lowercase() } else { fold(text) };
    folded.retain(char::is_alphanumeric);
    folded
}

/// A key that is equal for any two names that a case-insensitive or normalising file system treats as the same.
pub fn name_key(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_width_case_accents_and_script() {
        assert_eq!(fold("ＡＢ Café Straße 網路設備 ｶﾞ"), "ab cafe strasse 网路设备 ガ");
        assert_eq!(fold("cafe\u{301} か\u{3099} \u{1112}\u{116c}"), fold("café が 회"));
        assert_eq!(fold("⻔禁 ⼯程 帳號 葛\u{e0100}飾"), "门禁 工程 账号 葛饰");
        assert_eq!(fold("تَجْدِيدُ إسعاف کلید ۴۸٢ שָׁלוֹם"), "تجديد اسعاف كليد 482 שלום");
        assert_eq!(fold("Счёт Новый"), "счет новый");
        assert_eq!(fold("高可\n用\n\n集群"), "高可用\n\n集群");
    }
}
