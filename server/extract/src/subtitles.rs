//! Subtitles: SubRip, WebVTT and SubStation Alpha. Cues are joined into paragraphs, so that a sentence that is spread
//! over several is found whole. Each paragraph starts with the time of its first cue.

use ymem_markdown::{Lexicon, Writer};

/// A paragraph ends after this many bytes even in mid-sentence, since automatic captions have no punctuation.
const LONGEST_PARAGRAPH: usize = 600;

pub(crate) fn read(text: &str, out: &mut Writer) {
    let mut cues: Vec<(&str, String)> = text.split("\n\n").filter_map(timed_cue).collect();
    cues.extend(text.lines().filter_map(dialogue));
    if cues.is_empty() {
        return out.text(text);
    }
    let mut paragraph = String::new();
    for (start, lines) in cues {
        if paragraph.is_empty() {
            paragraph = format!("[{}]", start.split(['.', ',']).next().unwrap_or(start));
        }
        for line in without_tags(&lines).lines().map(str::trim).filter(|line| !line.is_empty()) {
            if paragraph.ends_with(']') {
                paragraph.extend([" ", line]);
            } else {
                Lexicon::default().join(&mut paragraph, line);
            }
        }
        if paragraph.ends_with(['.', '!', '?', '。', '！', '？']) || paragraph.len() > LONGEST_PARAGRAPH {
            out.paragraph(&std::mem::take(&mut paragraph));
        }
    }
    out.paragraph(&paragraph);
}

/// A cue has an optional number or name, a line `start --> end`, and its text.
fn timed_cue(block: &str) -> Option<(&str, String)> {
    let (before, after) = block.split_once("-->")?;
    Some((before.lines().next_back()?.trim(), after.split_once('\n')?.1.to_owned()))
}

/// A line `Dialogue: layer,start,end,…` has its text in the tenth field.
fn dialogue(line: &str) -> Option<(&str, String)> {
    let fields: Vec<&str> = line.strip_prefix("Dialogue:")?.splitn(10, ',').collect();
    Some((fields.get(1)?, fields.get(9)?.replace("\\N", "\n").replace("\\n", "\n")))
}

/// Drops `<i>` and `{\an8}`, and turns `<v Ann>` into `Ann: `.
fn without_tags(text: &str) -> String {
    let mut plain = String::new();
    for piece in text.split_inclusive(['>', '}']) {
        let opening = if piece.ends_with('>') { piece.rfind('<') } else { piece.rfind("{\\") };
        let (before, tag) = piece.split_at(opening.filter(|_| piece.ends_with(['>', '}'])).unwrap_or(piece.len()));
        plain.push_str(before);
        plain.extend(tag.strip_prefix("<v ").map(|voice| voice.replace('>', ": ")));
    }
    plain.replace("&lt;", "<").replace("&gt;", ">").replace("&nbsp;", " ").replace("&amp;", "&")
}
