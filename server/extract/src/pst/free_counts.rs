//! Programs other than Outlook leave out the count of free places on each page of a heap ([MS-PST] 2.3.1.5), and
//! outlook-pst refuses every message that has such a page. This fills the counts in.

/// Where the header of a Unicode file names the root of the tree of blocks, and the cipher of their bytes.
const ROOT_AT: usize = 240;
const CIPHER_AT: usize = 513;
const PAGE_BYTES: usize = 512;
/// Where a page of the tree gives the number of its entries, their size and its level.
const PAGE_COUNTS_AT: usize = 488;
const TRAILER_BYTES: usize = 16;
const BLOCK_ALIGNMENT: usize = 64;
/// A block with this bit in its id lists other blocks.
const INTERNAL: u8 = 2;
/// What the cipher numbered 1 stores for each byte ([MS-PST] 5.1).
const PERMUTED: [u8; 256] = [
    65, 54, 19, 98, 168, 33, 110, 187, 244, 22, 204, 4, 127, 100, 232, 93, 30, 242, 203, 42, 116, 197, 94, 53, 210,
    149, 71, 158, 150, 45, 154, 136, 76, 125, 132, 63, 219, 172, 49, 182, 72, 95, 246, 196, 216, 57, 139, 231, 35, 59,
    56, 142, 200, 193, 223, 37, 177, 32, 165, 70, 96, 78, 156, 251, 170, 211, 86, 81, 69, 124, 85, 0, 7, 201, 43, 157,
    133, 155, 9, 160, 143, 173, 179, 15, 99, 171, 137, 75, 215, 167, 21, 90, 113, 102, 66, 191, 38, 74, 107, 152, 250,
    234, 119, 83, 178, 112, 5, 44, 253, 89, 58, 134, 126, 206, 6, 235, 130, 120, 87, 199, 141, 67, 175, 180, 28, 212,
    91, 205, 226, 233, 39, 79, 195, 8, 114, 128, 207, 176, 239, 245, 40, 109, 190, 48, 77, 52, 146, 213, 14, 60, 34,
    50, 229, 228, 249, 159, 194, 209, 10, 129, 18, 225, 238, 145, 131, 118, 227, 151, 230, 97, 138, 23, 121, 164, 183,
    220, 144, 122, 92, 140, 2, 166, 202, 105, 222, 80, 26, 17, 147, 185, 82, 135, 88, 252, 237, 29, 55, 73, 27, 106,
    224, 41, 51, 153, 189, 108, 217, 148, 243, 64, 84, 111, 240, 198, 115, 184, 214, 62, 101, 24, 68, 31, 221, 103, 16,
    241, 12, 25, 236, 174, 3, 161, 20, 123, 169, 11, 255, 248, 163, 192, 162, 1, 247, 46, 188, 36, 104, 117, 13, 254,
    186, 47, 181, 208, 218, 61,
];

/// Whatever is not as expected is left as it is, for the reader to report.
pub(super) fn fill_in(file: &mut [u8]) -> Option<()> {
    let encode: [u8; 256] = match file.get(CIPHER_AT)? {
        0 => std::array::from_fn(|byte| byte as u8),
        1 => PERMUTED,
        _ => return None,
    };
    let mut decode = [0; 256];
    (0..=u8::MAX).for_each(|byte| decode[usize::from(encode[usize::from(byte)])] = byte);
    for (at, size) in data_blocks(file)? {
        let block = file.get_mut(at..)?.get_mut(..(size + TRAILER_BYTES).next_multiple_of(BLOCK_ALIGNMENT))?;
        let checksum_at = block.len() - TRAILER_BYTES + 4;
        let plain: Vec<u8> = block[..size].iter().map(|&byte| decode[usize::from(byte)]).collect();
        let is_intact = || block[checksum_at..][..4] == checksum(&block[..size]);
        let Some((count_at, count)) = missing_count(&plain).filter(|_| is_intact()) else { continue };
        block[count_at..][..2].copy_from_slice(&count.to_le_bytes().map(|byte| encode[usize::from(byte)]));
        let checksum = checksum(&block[..size]);
        block[checksum_at..][..4].copy_from_slice(&checksum);
    }
    Some(())
}

/// CRC-32 without its two inversions.
fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(u32::MAX);
    hasher.update(bytes);
    (!hasher.finalize()).to_le_bytes()
}

fn short(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

fn long(bytes: &[u8], at: usize) -> Option<usize> {
    u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?).try_into().ok()
}

/// The place and size of each block that holds data.
fn data_blocks(file: &[u8]) -> Option<Vec<(usize, usize)>> {
    let mut blocks = Vec::new();
    let mut pages = vec![long(file, ROOT_AT)?];
    // In a damaged file, a page may list one of those above it.
    for _ in 0..file.len() / PAGE_BYTES {
        let Some(at) = pages.pop() else { return Some(blocks) };
        let page = file.get(at..)?.get(..PAGE_BYTES)?;
        let &[count, _, entry_bytes, level] = page[PAGE_COUNTS_AT..].first_chunk()?;
        for entry in page.chunks_exact(entry_bytes.max(1).into()).take(count.into()) {
            if level > 0 {
                pages.push(long(entry, 16)?);
            } else if entry[0] & INTERNAL == 0 {
                blocks.push((long(entry, 8)?, short(entry, 16)?));
            }
        }
    }
    None
}

/// Where the count stands and what it should be, if the block is a heap's page whose count is 0 in error. Such a page
/// starts with the place of its map, and the map lists the rising offsets of its items, up to the map itself.
fn missing_count(block: &[u8]) -> Option<(usize, u16)> {
    let map_at = short(block, 0)?;
    let items = short(block, map_at)?;
    let count_at = map_at + 2;
    let offsets: Vec<usize> = (0..=items).map(|item| short(block, count_at + 2 + 2 * item)).collect::<Option<_>>()?;
    // The first item follows one of the three kinds of page header.
    let is_map = matches!(offsets[0], 2 | 12 | 66) && offsets.is_sorted() && map_at.checked_sub(offsets[items])? <= 1;
    let free = offsets.array_windows().filter(|[start, end]| start == end).count();
    (is_map && free > 0 && short(block, count_at)? == 0).then_some((count_at, free as u16))
}
