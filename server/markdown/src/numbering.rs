//! Automatic numbers of lists, clauses and headings, which a file does not hold but its reader counts.

/// Word and OpenDocument have nine or ten levels.
const LEVELS: usize = 10;
const COUNTING_DIGITS: &str = "零一二三四五六七八九";
const COUNTING_UNITS: &str = "十百千万亿";

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum NumberStyle {
    #[default]
    Decimal,
    /// 01, 02
    LeadingZero,
    /// 1st, 2nd
    Ordinal,
    UpperRoman,
    LowerRoman,
    UpperLetter,
    LowerLetter,
    /// 一, 十一
    Chinese,
    /// 二〇二六
    ChineseDigits,
    /// 壹, 壹拾壹
    Financial,
    TraditionalFinancial,
    /// One sign for each number, such as 甲乙丙 or ①②③.
    Signs(&'static str),
    Bullet,
    None,
}

impl NumberStyle {
    pub const CIRCLED: Self = Self::Signs("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳");
    pub const STEMS: Self = Self::Signs("甲乙丙丁戊己庚辛壬癸");
    pub const BRANCHES: Self = Self::Signs("子丑寅卯辰巳午未申酉戌亥");
    pub const KATAKANA: Self = Self::Signs("アイウエオカキクケコサシスセソタチツテト");
    pub const IROHA: Self = Self::Signs("イロハニホヘトチリヌルヲワカヨタレソツネ");
    pub const HANGUL: Self = Self::Signs("가나다라마바사아자차카타파하");

    /// The style whose first number is `first`. This is how HTML and OpenDocument name a style.
    pub fn starting_with(first: &str) -> Self {
        let styles = [Self::LeadingZero, Self::Ordinal, Self::UpperRoman, Self::LowerRoman, Self::UpperLetter];
        let more = [Self::LowerLetter, Self::Chinese, Self::Financial, Self::CIRCLED, Self::STEMS, Self::BRANCHES];
        let mut all = styles.into_iter().chain(more).chain([Self::KATAKANA, Self::IROHA, Self::HANGUL, Self::None]);
        all.find(|style| style.show(1) == first).unwrap_or(Self::Decimal)
    }

    pub fn show(self, number: u64) -> String {
        let shown = match self {
            Self::Decimal => None,
            Self::LeadingZero => Some(format!("{number:02}")),
            Self::Ordinal => Some(ordinal(number)),
            Self::UpperRoman => roman(number),
            Self::LowerRoman => roman(number).map(|text| text.to_lowercase()),
            Self::UpperLetter => letters(number),
            Self::LowerLetter => letters(number).map(|text| text.to_lowercase()),
            Self::Chinese => {
                let text = chinese(number, COUNTING_DIGITS, COUNTING_UNITS);
                // Eleven is 十一, and not 一十一.
                text.map(|text| text.strip_prefix("一十").map_or_else(|| text.clone(), |rest| format!("十{rest}")))
            }
            Self::ChineseDigits => {
                let digit = |c: char| "〇一二三四五六七八九".chars().nth(c.to_digit(10)? as usize);
                number.to_string().chars().map(digit).collect()
            }
            Self::Financial => chinese(number, "零壹贰叁肆伍陆柒捌玖", "拾佰仟万亿"),
            Self::TraditionalFinancial => chinese(number, "零壹貳參肆伍陸柒捌玖", "拾佰仟萬億"),
            Self::Signs(signs) => number.checked_sub(1).and_then(|at| signs.chars().nth(at as usize)).map(String::from),
            Self::Bullet | Self::None => Some(String::new()),
        };
        shown.unwrap_or_else(|| number.to_string())
    }
}

fn ordinal(number: u64) -> String {
    let ending = match (number % 10, number % 100) {
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    format!("{number}{ending}")
}

fn roman(number: u64) -> Option<String> {
    const SIGNS: [&str; 13] = ["M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"];
    const VALUES: [u64; 13] = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut rest = Some(number).filter(|number| (1..4000).contains(number))?;
    let mut text = String::new();
    for (sign, value) in SIGNS.into_iter().zip(VALUES) {
        text.push_str(&sign.repeat((rest / value) as usize));
        rest %= value;
    }
    Some(text)
}

/// After Z, Word goes on with AA and BB.
fn letters(number: u64) -> Option<String> {
    let index = number.checked_sub(1).filter(|index| *index < 26 * 30)?;
    Some(char::from(b'A' + (index % 26) as u8).to_string().repeat(index as usize / 26 + 1))
}

/// `units` has the signs for 10, 100, 1,000, 10,000 and 100,000,000.
fn chinese(number: u64, digits: &str, units: &str) -> Option<String> {
    const UNIT_VALUES: [u64; 5] = [10, 100, 1000, 10_000, 100_000_000];
    let Some(unit) = UNIT_VALUES.iter().rposition(|&value| number >= value) else {
        return digits.chars().nth(number as usize).map(String::from);
    };
    let value = UNIT_VALUES[unit];
    let mut text = chinese(number / value, digits, units)?;
    text.push(units.chars().nth(unit)?);
    let rest = number % value;
    if rest > 0 {
        // One zero stands for all the places that are skipped.
        text.extend(digits.chars().next().filter(|_| rest < value / 10));
        text.push_str(&chinese(rest, digits, units)?);
    }
    Some(text)
}

/// One level of a list's definition.
#[derive(Clone, Debug)]
pub struct Level {
    pub style: NumberStyle,
    pub start: u64,
    /// The label, in which `%1` stands for the number of the first level: `第%1条` or `%1.%2`.
    pub pattern: String,
    /// All the numbers in the label are decimal, whatever their own levels say.
    pub is_legal: bool,
    /// The numbers go on after an item of a higher level.
    pub never_restarts: bool,
}

impl Default for Level {
    fn default() -> Self {
        Self { style: NumberStyle::Bullet, start: 1, pattern: String::new(), is_legal: false, never_restarts: false }
    }
}

/// What stands before an item of a list.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Marker {
    Bullet,
    Label(String),
}

/// How far one list has counted on each level.
#[derive(Clone, Default)]
pub struct Counters {
    last: [Option<u64>; LEVELS],
    next: [Option<u64>; LEVELS],
}

impl Counters {
    /// Makes `number` the next one at `depth`.
    pub fn restart(&mut self, depth: usize, number: u64) {
        self.next[depth.min(LEVELS - 1)] = Some(number);
    }

    /// Counts an item at `depth`, from 0. `None` if its level shows nothing.
    pub fn advance(&mut self, levels: &[Level], depth: usize) -> Option<Marker> {
        let levels = &levels[..levels.len().min(LEVELS)];
        let Some(own) = levels.get(depth) else { return Some(Marker::Bullet) };
        let following = self.last[depth].map(|last| last.saturating_add(1));
        self.last[depth] = self.next[depth].take().or(following).or(Some(own.start));
        for (index, level) in levels.iter().enumerate() {
            if index < depth {
                self.last[index].get_or_insert(level.start);
            } else if index > depth && !level.never_restarts {
                self.last[index] = None;
            }
        }
        if own.style == NumberStyle::Bullet {
            // A box or a tick is part of what the item says.
            let is_tick = own.pattern.starts_with(['☐', '☑', '☒', '✓', '✗']);
            return Some(if is_tick { Marker::Label(own.pattern.clone()) } else { Marker::Bullet });
        }
        let mut label = own.pattern.clone();
        for (index, level) in levels.iter().enumerate().rev() {
            let style = if own.is_legal { NumberStyle::Decimal } else { level.style };
            label = label.replace(&format!("%{}", index + 1), &style.show(self.last[index].unwrap_or(level.start)));
        }
        (!label.trim().is_empty()).then_some(Marker::Label(label))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_in_each_style() {
        let chinese = [3, 10, 11, 20, 105, 110, 1001, 120_005].map(|number| NumberStyle::Chinese.show(number));
        assert_eq!(chinese, ["三", "十", "十一", "二十", "一百零五", "一百一十", "一千零一", "十二万零五"]);
        assert_eq!(NumberStyle::Financial.show(5200), "伍仟贰佰");
        assert_eq!(NumberStyle::LowerRoman.show(1994), "mcmxciv");
        assert_eq!(NumberStyle::UpperLetter.show(28), "BB");
        assert_eq!(NumberStyle::CIRCLED.show(21), "21");
    }

    #[test]
    fn a_deeper_level_starts_again_under_each_item() {
        let level = |style, pattern: &str| Level { style, pattern: pattern.to_owned(), ..Level::default() };
        let clause = Level { is_legal: true, ..level(NumberStyle::Decimal, "%1.%2") };
        let levels = [level(NumberStyle::Chinese, "第%1条"), clause];
        let mut counters = Counters::default();
        let labels = [0, 1, 1, 0, 1].map(|depth| counters.advance(&levels, depth).unwrap());
        assert_eq!(labels, ["第一条", "1.1", "1.2", "第二条", "2.1"].map(|label| Marker::Label(label.to_owned())));
    }
}
