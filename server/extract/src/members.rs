//! The files that a container holds: the entries of an archive, and the attachments of a mail or a PDF.

use std::collections::HashSet;

use ymem_markdown::Result;
use ymem_model::Problem;

use crate::archives::{Member, Visit};
use crate::format::Format;
use crate::options::Options;
use crate::{INFLATES_TOO_FAR, MAX_INFLATED_BYTES, mail, outlook};

/// The most members that a file on a source may have, counting those of containers inside it.
pub const MAX_MEMBERS: usize = 10_000;
const MAX_NAME_CHARS: usize = 200;
const MAX_FOLDERS: usize = 64;

#[derive(Default)]
pub struct Listing {
    /// No two have the same name.
    pub members: Vec<Member>,
    /// Why the list is not whole.
    pub problem: Option<Problem>,
}

fn walk(bytes: &[u8], options: &Options, visit: Visit<'_>) -> Result<()> {
    let mut attachment = |name: &str, content: Result<&[u8]>| {
        // A sender's program may put the whole path of a file in its name.
        let name = name.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        let entry = Member { name, size: content.as_ref().map_or(0, |own| own.len() as u64), modified: None };
        visit(entry, &mut |_| content.clone().map(<[u8]>::to_vec))
    };
    match Format::of(bytes, options.method)? {
        Format::Pdf => ymem_pdf::attachments(bytes, attachment),
        Format::Mail => mail::attachments(bytes, options, &mut attachment),
        Format::Outlook => outlook::attachments(bytes, options, &mut attachment),
        Format::Archive(archive) => archive.walk(bytes, options, visit),
        _ => Ok(()),
    }
}

pub fn list(bytes: &[u8], options: &Options) -> Listing {
    let mut members: Vec<Member> = Vec::new();
    let mut names = HashSet::new();
    let mut total_bytes = 0u64;
    // Other archives are inflated up to each member that is wanted, so all their members count against the limit.
    let skips_freely = bytes.starts_with(crate::names::ZIP);
    let walked = walk(bytes, options, &mut |entry, _| {
        total_bytes = total_bytes.saturating_add(entry.size);
        if members.len() == MAX_MEMBERS {
            return Err(Problem::TooManyMembers { limit: MAX_MEMBERS });
        }
        if !skips_freely && total_bytes > MAX_INFLATED_BYTES {
            return Err(INFLATES_TOO_FAR);
        }
        members.push(Member { name: unique(plain_path(&entry.name), &mut names), ..entry });
        Ok(())
    });
    Listing { members, problem: walked.err() }
}

/// Gives the bytes of the `wanted` members to `take`. They are indexes into the listing, in ascending order.
pub fn unpack(
    bytes: &[u8],
    options: &Options,
    mut wanted: &[usize],
    take: &mut dyn FnMut(usize, Result<Vec<u8>>),
) -> Result<()> {
    let mut index = 0;
    let walked = walk(bytes, options, &mut |entry, read| {
        if wanted.first() == Some(&index) {
            // An archive can lie about its sizes, and the caller has counted on them.
            take(index, read(entry.size));
            wanted = &wanted[1..];
        }
        index += 1;
        // Any error ends the walk.
        if wanted.is_empty() { Err(Problem::Archive) } else { Ok(()) }
    });
    if wanted.is_empty() { Ok(()) } else { walked }
}

/// A path that stays inside its container, has no control characters, and cannot pass for that of a nested member.
fn plain_path(name: &str) -> String {
    let plain = |part: &str| {
        let part = part.trim().trim_end_matches('!').replace(char::is_control, "_");
        // The end of a long name is kept, since it has the extension.
        part.chars().skip(part.chars().count().saturating_sub(MAX_NAME_CHARS)).collect::<String>()
    };
    let mut parts: Vec<String> = name.split(['/', '\\']).map(plain).collect();
    parts.retain(|part| !matches!(part.as_str(), "" | "." | ".."));
    if parts.len() > MAX_FOLDERS {
        parts.drain(MAX_FOLDERS..parts.len() - 1);
    }
    if parts.is_empty() { "unnamed".to_owned() } else { parts.join("/") }
}

/// Numbers a name that is taken, as a file manager does: `quote (2).pdf`.
fn unique(name: String, taken: &mut HashSet<String>) -> String {
    let stem_end = name.rfind('.').filter(|&dot| !name[dot..].contains('/')).unwrap_or(name.len());
    let mut own = name.clone();
    for number in 2.. {
        if taken.insert(own.clone()) {
            break;
        }
        own = format!("{} ({number}){}", &name[..stem_end], &name[stem_end..]);
    }
    own
}

/// The path under which a member of the file at `container` is stored.
pub fn member_path(container: &str, member: &Member) -> String {
    let stem = ymem_model::split(container).1.rsplit_once('.').map_or("", |(stem, _)| stem);
    format!("{container}!/{}", if member.name == crate::archives::LIKE_CONTAINER { stem } else { &member.name })
}
