//! Splits RTF into its groups, control words and bytes of text.

pub enum Token<'a> {
    Open,
    Close,
    /// `is_optional` is set after `\*`, which tells a reader to skip the group if it does not know the word.
    Word {
        word: &'a str,
        number: Option<i32>,
        is_optional: bool,
    },
    Byte(u8),
}

pub fn tokens(mut rest: &[u8]) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let mut is_optional = false;
        loop {
            let plain_word = |word| Token::Word { word, number: None, is_optional: false };
            let (token, length) = match *rest {
                [] => return None,
                [b'{', ..] => (Some(Token::Open), 1),
                [b'}', ..] => (Some(Token::Close), 1),
                [b'\r' | b'\n', ..] => (None, 1),
                [b'\\', b'\'', high, low, ..] => {
                    let byte = str::from_utf8(&[high, low]).ok().and_then(|hex| u8::from_str_radix(hex, 16).ok());
                    (byte.map(Token::Byte), 4)
                }
                [b'\\', letter, ..] if letter.is_ascii_alphabetic() => {
                    let (word, number, length) = control_word(rest);
                    (Some(Token::Word { word, number, is_optional }), length)
                }
                [b'\\', b'\r' | b'\n', ..] => (Some(plain_word("par")), 2),
                [b'\\', b'~', ..] => (Some(plain_word("enspace")), 2),
                [b'\\', b'_', ..] => (Some(Token::Byte(b'-')), 2),
                [b'\\', symbol @ (b'\\' | b'{' | b'}'), ..] => (Some(Token::Byte(symbol)), 2),
                [b'\\', symbol, ..] => {
                    is_optional |= symbol == b'*';
                    (None, 2)
                }
                [byte, ..] => (Some(Token::Byte(byte)), 1),
            };
            rest = rest.get(length..).unwrap_or_default();
            if token.is_some() {
                return token;
            }
        }
    })
}

/// Reads `\word-12 ` at the start of `bytes`, and gives its length too. That of `\bin` includes its data.
fn control_word(bytes: &[u8]) -> (&str, Option<i32>, usize) {
    let word_end = 1 + bytes[1..].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let digits_start = word_end + usize::from(matches!(bytes[word_end..], [b'-', b'0'..=b'9', ..]));
    let end = digits_start + bytes[digits_start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let word = str::from_utf8(&bytes[1..word_end]).unwrap_or("");
    let number: Option<i32> = str::from_utf8(&bytes[word_end..end]).ok().and_then(|number| number.parse().ok());
    let data_bytes = if word == "bin" { number.unwrap_or(0).max(0) as usize } else { 0 };
    (word, number, end + usize::from(bytes.get(end) == Some(&b' ')) + data_bytes)
}
