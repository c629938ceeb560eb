//! The text of a message's parts and headers, whose character set is often missing or wrong.

use std::borrow::Cow;

use encoding_rs::{Encoding, GB18030, UTF_8, UTF_16BE, UTF_16LE};
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Encoding as Transfer, Message, MessagePart, MimeHeaders, PartType};
use ymem_markdown::Writer;

use crate::html;
use crate::options::Options;

/// A guess overrules a label only if it rests on this many bytes that are not ASCII.
const BYTES_TO_OVERRULE: usize = 12;

/// A part's bytes as they were before they were encoded for transfer. The parser gives text only as it has decoded it.
pub fn content<'a>(message: &'a Message<'_>, part: &'a MessagePart<'_>) -> Cow<'a, [u8]> {
    let raw = message.raw_message.get(part.offset_body as usize..part.offset_end as usize);
    let decoded = raw.filter(|_| part.is_text()).and_then(|raw| match part.encoding {
        Transfer::None => Some(Cow::Borrowed(raw)),
        Transfer::Base64 => base64_decode(raw).map(Cow::Owned),
        Transfer::QuotedPrintable => quoted_printable_decode(raw).map(Cow::Owned),
    });
    decoded.unwrap_or(Cow::Borrowed(part.contents()))
}

fn label(part: &MessagePart<'_>) -> Option<&'static Encoding> {
    let name = part.content_type()?.attribute("charset").filter(|name| !name.eq_ignore_ascii_case("us-ascii"))?;
    Encoding::for_label_no_replacement(name.trim().as_bytes())
}

pub fn decode(bytes: &[u8], part: &MessagePart<'_>, options: &Options, out: &mut Writer) -> String {
    let has_charset = part.content_type().is_some_and(|kind| kind.has_attribute("charset"));
    // The parser knows encodings of seven bits, such as UTF-7 and HZ, that the web does not.
    if let Some(text) = part.text_contents().filter(|_| has_charset && label(part).is_none() && bytes.is_ascii()) {
        return text.to_owned();
    }
    let in_page = || html::declared_encoding(bytes).filter(|_| matches!(part.body, PartType::Html(_)));
    decode_labelled(bytes, label(part).or_else(in_page), options, out)
}

/// Decodes `bytes` as their `label` says, unless they are plainly in another encoding.
pub fn decode_labelled(bytes: &[u8], label: Option<&'static Encoding>, options: &Options, out: &mut Writer) -> String {
    let high_bytes = bytes.iter().filter(|byte| !byte.is_ascii()).count();
    let is_utf16 = label.is_some_and(|label| [UTF_16LE, UTF_16BE].contains(&label));
    if let Some(text) = str::from_utf8(bytes).ok().filter(|_| high_bytes > 0 && !is_utf16) {
        return text.to_owned();
    }
    let labelled = label.map(|label| label.decode(bytes)).filter(|(_, _, has_errors)| !has_errors);
    let guessed = ymem_text::decode_as(bytes, options.encoding);
    // Any bytes are valid in a Western encoding, and Big5 is valid as GBK, so those labels can be wrong without an error.
    let guess = guessed.as_ref().and_then(|own| own.guess.or(options.encoding));
    let family = |encoding: &'static Encoding| if encoding.name() == "GBK" { GB18030 } else { encoding };
    let is_overruled = |label: &'static Encoding| {
        let is_other =
            guess.is_some_and(|guess| !guess.is_single_byte() && guess != UTF_8 && family(guess) != family(label));
        is_other && high_bytes >= BYTES_TO_OVERRULE && !is_utf16
    };
    match (labelled, guessed) {
        (Some((text, label, _)), _) if !is_overruled(label) => text.into_owned(),
        (_, Some(guessed)) => {
            if let Some(guess) = guessed.guess {
                out.note_guessed_encoding(guess.name());
            }
            guessed.text
        }
        (_, None) => String::from_utf8_lossy(bytes).into_owned(),
    }
}

/// A part's headers in a form that the parser reads right, or `None` if they are in one already.
pub fn decoded_headers(message: &Message<'_>, part: &MessagePart<'_>, options: &Options) -> Option<String> {
    let headers = message.raw_message.get(part.offset_header as usize..part.offset_body as usize)?;
    if let Ok(text) = str::from_utf8(headers) {
        return text.contains("=?").then(|| with_words_joined(text, options));
    }
    // Raw bytes in a header are most likely in the body's encoding.
    let body = message.parts.iter().find(|part| part.is_text());
    let guess = || ymem_text::decode_as(&[headers, &content(message, body?)].concat(), options.encoding)?.guess;
    let encoding = body.and_then(label).filter(|label| *label != UTF_8).or_else(guess);
    Some(with_words_joined(&decode_labelled(headers, encoding, options, &mut Writer::default()), options))
}

/// Reads a word `=?charset?B?…?=` at the start of `text` (RFC 2047), and gives its encoding, its bytes and the rest.
fn encoded_word(text: &str) -> Option<(&'static Encoding, Vec<u8>, &str)> {
    let [charset, kind, content, rest] = text.strip_prefix("=?")?.splitn(4, '?').collect::<Vec<_>>()[..] else {
        return None;
    };
    let bytes = match kind {
        "B" | "b" => base64_decode(content.as_bytes())?,
        _ => quoted_printable_decode(content.replace('_', "=20").as_bytes())?,
    };
    Some((Encoding::for_label_no_replacement(charset.as_bytes())?, bytes, rest.strip_prefix('=')?))
}

/// Makes one word in UTF-8 of each run of encoded words. Some programs split a character between two of them.
fn with_words_joined(mut headers: &str, options: &Options) -> String {
    let mut joined = String::new();
    while let Some(start) = headers.find("=?") {
        let Some((encoding, mut bytes, mut rest)) = encoded_word(&headers[start..]) else {
            joined.push_str(&headers[..start + 2]);
            headers = &headers[start + 2..];
            continue;
        };
        // Each word in ISO-2022-JP starts and ends with a switch, and two switches in a row are an error.
        let joins = |word: &(&Encoding, Vec<u8>, &str)| word.0 == encoding && encoding.is_ascii_compatible();
        while let Some((_, more, after)) = encoded_word(rest.trim_start()).filter(joins) {
            bytes.extend(more);
            rest = after;
        }
        let text = decode_labelled(&bytes, Some(encoding), options, &mut Writer::default());
        let escaped: String = text.bytes().map(|byte| format!("={byte:02X}")).collect();
        joined.extend([&headers[..start], "=?utf-8?Q?", &escaped, "?="]);
        headers = rest;
    }
    joined + headers
}

/// Joins the lines of `format=flowed` text. A line that ends in a space goes on in the next (RFC 3676).
pub fn unflowed(text: String, part: &MessagePart<'_>) -> String {
    let has = |key: &str, value: &str| {
        part.content_type().and_then(|kind| kind.attribute(key)).is_some_and(|own| own.eq_ignore_ascii_case(value))
    };
    if !has("format", "flowed") {
        return text;
    }
    let drops_space = has("delsp", "yes");
    let mut joined = String::new();
    // How deep the line that goes on is quoted.
    let mut open_depth = None;
    for line in text.lines() {
        let unquoted = line.trim_start_matches('>');
        let depth = line.len() - unquoted.len();
        if open_depth == Some(depth) {
            if drops_space {
                joined.pop();
            }
            joined.push_str(unquoted.strip_prefix(' ').unwrap_or(unquoted));
        } else {
            joined.extend(["\n", line]);
        }
        open_depth = (unquoted.ends_with(' ') && unquoted.len() > 1 && line != "-- ").then_some(depth);
    }
    joined
}
