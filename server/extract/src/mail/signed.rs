//! Takes a message out of its S/MIME signature (RFC 5652). The signature is not checked.
//!
//! The crates for this format read only its strict encoding, DER, and mail programs write the loose one, BER.

/// The object identifier of signed data, as opposed to encrypted data.
const SIGNED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02";
const CONSTRUCTED: u8 = 0x20;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy)]
struct Element<'a> {
    tag: u8,
    content: &'a [u8],
}

/// Splits the first element off `bytes`.
fn first(bytes: &[u8], depth: usize) -> Option<(Element<'_>, &[u8])> {
    let [tag, length, rest @ ..] = bytes else { return None };
    let (content, rest) = match *length {
        0..0x80 => rest.split_at_checked((*length).into())?,
        // The length is not given, and two zeros follow the last child.
        0x80 if depth < MAX_DEPTH => {
            let mut after = rest;
            while !after.starts_with(&[0, 0]) {
                after = first(after, depth + 1)?.1;
            }
            (&rest[..rest.len() - after.len()], &after[2..])
        }
        0x81..=0x84 => {
            let (digits, rest) = rest.split_at_checked((length & 0x7f).into())?;
            rest.split_at_checked(digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit)))?
        }
        _ => return None,
    };
    Some((Element { tag: *tag, content }, rest))
}

impl<'a> Element<'a> {
    fn children(self) -> impl Iterator<Item = Self> {
        std::iter::successors(first(self.content, 0), |(_, rest)| first(rest, 0)).map(|(element, _)| element)
    }

    /// The bytes of a string, which may be stored in pieces.
    fn bytes(self, depth: usize) -> Vec<u8> {
        if self.tag & CONSTRUCTED == 0 || depth == MAX_DEPTH {
            return self.content.to_vec();
        }
        self.children().flat_map(|piece| piece.bytes(depth + 1)).collect()
    }
}

/// `None` if the message is encrypted or damaged.
pub fn content(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut outer = first(bytes, 0)?.0.children();
    outer.next().filter(|kind| kind.content == SIGNED_DATA)?;
    // The signed data has a version, a list of digests, and then the type of its content with the content.
    let signed = outer.next()?.children().next()?;
    Some(signed.children().nth(2)?.children().nth(1)?.bytes(0))
}
