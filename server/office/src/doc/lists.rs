//! The list definitions of a Word 97 file.

use std::collections::HashMap;

use ymem_markdown::{Level, NumberStyle, SymbolFont};

use super::file::{File, LIST_DEFINITIONS, LISTS};
use super::properties::Properties;
use crate::binary::{counted_utf16, size_at, slice, u16_at, u32_at};
use crate::word::{Lists, number_style_of_code};

const DEFINITION_BYTES: usize = 28;
const LIST_BYTES: usize = 16;
const LEVEL_BYTES: usize = 28;

pub fn read(file: &File) -> Option<Lists> {
    let fonts = file.symbol_fonts();
    // The levels of all definitions follow the table.
    let table = file.table_onwards(LIST_DEFINITIONS);
    let count = usize::from(u16_at(table, 0)?);
    let mut at = 2 + count * DEFINITION_BYTES;
    let mut definitions = HashMap::new();
    for definition in slice(table, 2, count * DEFINITION_BYTES)?.chunks(DEFINITION_BYTES) {
        let level_count = if definition[26] & 1 == 1 { 1 } else { 9 };
        let levels: Option<Vec<Level>> = (0..level_count).map(|_| level(table, &mut at, &fonts)).collect();
        definitions.insert(u32_at(definition, 0)?, levels?);
    }

    // Each list names a definition. What the lists override follows them all.
    let table = file.table(LISTS);
    let count = size_at(table, 0)?;
    let mut at = 4 + count * LIST_BYTES;
    let mut lists = Lists::default();
    for (id, list) in (1..).zip(slice(table, 4, count * LIST_BYTES)?.chunks(LIST_BYTES)) {
        let definition = u32_at(list, 0)?;
        let mut levels = definitions.get(&definition).cloned().unwrap_or_default();
        let mut restarts = Vec::new();
        at += 4;
        for _ in 0..list[12] {
            let mut start = u64::from(u32_at(table, at)?);
            let flags = *table.get(at + 4)?;
            let depth = usize::from(flags & 0xf);
            at += 8;
            if flags & 0x20 != 0 {
                let level = level(table, &mut at, &fonts)?;
                start = level.start;
                if let Some(own) = levels.get_mut(depth) {
                    *own = level;
                }
            }
            restarts.extend((flags & 0x10 != 0).then_some((depth, start)));
        }
        lists.add(id, definition.into(), levels, restarts);
    }
    Some(lists)
}

/// Reads the level at `at`, and moves `at` past it.
fn level(table: &[u8], at: &mut usize, fonts: &[Option<SymbolFont>]) -> Option<Level> {
    let fixed = slice(table, *at, LEVEL_BYTES)?;
    let character_list = slice(table, *at + LEVEL_BYTES + usize::from(fixed[25]), fixed[24].into())?;
    let (label, end) = counted_utf16(table, *at + LEVEL_BYTES + usize::from(fixed[25]) + character_list.len())?;
    *at = end;

    let style = number_style_of_code(fixed[4]);
    let mut properties = Properties::default();
    properties.apply(character_list);
    let font = properties.font.and_then(|font| *fonts.get(usize::from(font))?);
    // The characters 0 to 8 stand for the numbers of the levels.
    let piece = |c: char| if c < '\u{9}' { format!("%{}", u32::from(c) + 1) } else { c.to_string() };
    Some(Level {
        style,
        start: u32_at(fixed, 0)?.into(),
        pattern: match style {
            NumberStyle::Bullet => SymbolFont::apply(font, &label),
            _ => label.chars().map(piece).collect(),
        },
        is_legal: fixed[5] & 4 != 0,
        never_restarts: fixed[5] & 8 != 0 && fixed[26] == 0,
    })
}
