//! Little-endian numbers and strings in the binary formats. Each read gives `None` past the end.

pub fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

pub fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// A 32-bit offset or count.
pub fn size_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32_at(bytes, at)? as usize)
}

pub fn slice(bytes: &[u8], at: usize, length: usize) -> Option<&[u8]> {
    bytes.get(at..)?.get(..length)
}

pub fn utf16(bytes: &[u8]) -> String {
    encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0.into_owned()
}

/// A UTF-16 string that starts with its length, and the offset just after it.
pub fn counted_utf16(bytes: &[u8], at: usize) -> Option<(String, usize)> {
    let length = usize::from(u16_at(bytes, at)?) * 2;
    Some((utf16(slice(bytes, at + 2, length)?), at + 2 + length))
}
