//! Numbers in words, above all Chinese numerals, in their everyday forms and in those of cheques and contracts.

pub(crate) fn digit(c: char) -> Option<u64> {
    Some(match c {
        '〇' | '零' => 0,
        '一' | '壹' => 1,
        '二' | '贰' | '两' => 2,
        '三' | '叁' => 3,
        '四' | '肆' => 4,
        '五' | '伍' => 5,
        '六' | '陆' => 6,
        '七' | '柒' => 7,
        '八' | '捌' => 8,
        '九' | '玖' => 9,
        _ => return None,
    })
}

pub(crate) fn unit(c: char) -> Option<u64> {
    Some(match c {
        '十' | '拾' => 10,
        '百' | '佰' => 100,
        '千' | '仟' => 1000,
        '万' => 10_000,
        '亿' => 100_000_000,
        _ => return None,
    })
}

/// The number that folded `text` starts with, such as 一百零五 or 三万五, and its length in bytes.
pub(crate) fn read(text: &str) -> Option<(u64, usize)> {
    /// No number that people write has more characters.
    const MAX_CHARS: usize = 32;
    // 万 and 亿 multiply all the smaller places before them, so each place is kept with its unit.
    let mut places: Vec<(u64, u64)> = Vec::new();
    let mut pending = None;
    // A last digit counts in the place below the unit before it, unless 零 comes between them.
    let mut next_place = 1;
    let mut length = 0;
    for c in text.chars().take(MAX_CHARS) {
        match (digit(c), unit(c), pending) {
            (Some(0), _, None) if length > 0 => next_place = 1,
            (Some(digit @ 1..), _, None) => pending = Some(digit),
            (None, Some(unit), _) if length > 0 || unit == 10 => {
                let smaller = places.extract_if(.., |(_, own)| *own < unit && unit >= 10_000).map(|(value, _)| value);
                let factor = smaller.chain(pending.take()).fold(0, u64::saturating_add).max(1);
                places.push((factor.saturating_mul(unit), unit));
                next_place = unit / 10;
            }
            _ => break,
        }
        length += c.len_utf8();
    }
    let values = places.into_iter().map(|(value, _)| value).chain(pending.map(|digit| digit * next_place));
    (length > 0).then(|| (values.fold(0, u64::saturating_add), length))
}

/// As `read`, for a number in digits too.
pub(crate) fn read_any(text: &str) -> Option<(u64, usize)> {
    match text.bytes().take_while(u8::is_ascii_digit).count() {
        0 => read(text),
        digits => Some((text[..digits].parse().ok()?, digits)),
    }
}

/// The value of a folded word that is a whole number: in digits, in Chinese numerals, or in English up to twenty and
/// in tens.
pub fn number_in(word: &str) -> Option<u64> {
    const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
        sixteen seventeen eighteen nineteen";
    const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
    let place_in = |names: &str| names.split(' ').position(|name| name == word).map(|place| place as u64);
    let whole = read_any(word).filter(|&(_, length)| length == word.len());
    whole.map(|(value, _)| value).or_else(|| place_in(SMALL)).or_else(|| Some(place_in(TENS)? * 10 + 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numerals_give_their_values() {
        let value = |text| read(text).map(|(value, _)| value);
        for (text, number) in [
            ("十二条", 12),
            ("二十", 20),
            ("一百零五", 105),
            ("三万五", 35_000),
            ("壹佰贰拾捌万陆仟肆佰元", 1_286_400),
            ("一亿二千万", 120_000_000),
            ("一二三", 1),
        ] {
            assert_eq!(value(text), Some(number), "{text}");
        }
        assert_eq!([value("万一"), value("千万"), value("零件")], [None; 3]);
    }
}
