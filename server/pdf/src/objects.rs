//! Small helpers for the objects that a PDF file is made of.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use hayro::hayro_syntax::object::{Dict, Name, Object};

/// The signs of PDF's own encoding from code 0x80 to 0xa0. The rest is as in Latin-1.
const HIGH_SIGNS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž €";

/// Decodes a string that is meant for people, such as a comment or a form's value.
fn decode(bytes: &[u8]) -> String {
    let encoding = match bytes {
        [0xfe, 0xff, ..] => UTF_16BE,
        [0xff, 0xfe, ..] => UTF_16LE,
        // Some programs write UTF-8 without its mark.
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    if encoding != WINDOWS_1252 {
        return encoding.decode_with_bom_removal(bytes).0.into_owned();
    }
    let high_sign = |byte: u8| HIGH_SIGNS.chars().nth(byte.checked_sub(0x80)?.into());
    bytes.iter().map(|&byte| high_sign(byte).unwrap_or(byte.into())).collect()
}

/// The value under `key` as text, if it is a string, a name or a list of them.
pub fn text(dict: &Dict<'_>, key: &str) -> Option<String> {
    let single = |object: Object<'_>| match object {
        Object::String(string) => Some(decode(string.as_bytes())),
        Object::Name(name) => Some(decode(&name)),
        Object::Stream(stream) => Some(decode(&stream.decoded_data().ok()?)),
        _ => None,
    };
    match dict.get::<Object<'_>>(key)? {
        Object::Array(list) => Some(list.filter_iter::<Object<'_>>().filter_map(single).collect::<Vec<_>>().join(", ")),
        object => single(object),
    }
}

pub fn is_named(dict: &Dict<'_>, key: &str, name: &str) -> bool {
    dict.get::<Name<'_>>(key).is_some_and(|own| own.as_str() == name)
}
