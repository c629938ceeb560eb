//! Stores the members of an archive, a mail or a PDF, each as a file of its own under `container!/name`.

use std::collections::HashSet;

use ymem_backend::rules::{Rules, private_folders};
use ymem_backend::{Content, Meta};
use ymem_extract::{INFLATES_TOO_FAR, MAX_INFLATED_BYTES, MAX_MEMBERS, Member};
use ymem_model::{Admission, Problem, ancestors, split};
use ymem_store::{Named, Version};

use super::Fetched;
use super::commit::{Update, commit};
use super::parsing::{Parsing, store_document};

/// How many containers may be around a file.
const MAX_NESTING: usize = 3;

struct Unpacking<'a> {
    parsing: &'a Parsing<'a>,
    rules: &'a Rules,
    /// The file on the source.
    outermost: &'a Fetched,
    /// What is left of the limits, which hold for all the levels together.
    members_left: usize,
    names_left: usize,
    bytes_left: u64,
    found: HashSet<String>,
    problems: Vec<(String, Problem)>,
}

/// Brings the stored members of `file` in line with it. Only those with new bytes are parsed.
pub fn store_all(parsing: &Parsing<'_>, file: &Fetched) -> Option<()> {
    let source = parsing.source;
    let mut unpacking = Unpacking {
        parsing,
        rules: &source.settings().rules,
        outermost: file,
        members_left: MAX_MEMBERS,
        names_left: MAX_MEMBERS,
        bytes_left: MAX_INFLATED_BYTES,
        found: HashSet::new(),
        problems: Vec::new(),
    };
    // In a memory source, a path says whose a file is and whether it is a record. A member's path must not.
    if !unpacking.rules.is_memory {
        unpacking.container(file, 1)?;
    }
    let update = Update::Unpacked(file, &unpacking.found, &unpacking.problems);
    source.report(commit(source, &*source.data().ok()?, &[update], |_| false)).ok()?;
    // The rules may have changed meanwhile, and may admit other members now.
    if source.settings().rules != *unpacking.rules {
        return store_all(parsing, file);
    }
    Some(())
}

impl Unpacking<'_> {
    fn container(&mut self, file: &Fetched, nesting: usize) -> Option<()> {
        if nesting > MAX_NESTING {
            self.problems.push((file.path.clone(), Problem::NestedTooDeep { levels: MAX_NESTING }));
            return Some(());
        }
        let parsing = self.parsing;
        let listing = parsing.in_sandbox(file, |sandbox, task| sandbox.list(task))?;
        let members = &listing.members;
        let private = private_folders(members.iter().map(|member| member.name.as_str()));
        let mut problem = listing.problem.clone();
        let mut wanted = Vec::new();
        let mut names = Vec::new();
        for (index, member) in members.iter().enumerate() {
            let path = path_of(file, member);
            let (dir, name) = split(&path);
            match self.rules.admission(dir, name, false) {
                _ if ancestors(&member.name).any(|own| private.contains(own)) => continue,
                Admission::LeftOut => continue,
                Admission::NameOnly => {
                    names.push((path, Named { size: member.size, mtime_ns: mtime_of(file, member), is_folder: false }));
                    continue;
                }
                Admission::Read => {}
            }
            let Some(members_left) = self.members_left.checked_sub(1) else {
                problem = Some(Problem::TooManyMembers { limit: MAX_MEMBERS });
                break;
            };
            self.members_left = members_left;
            if member.size > self.rules.max_file_bytes {
                self.member(
                    file,
                    member,
                    Err(Problem::OverMaxFileMb { size_mb: member.size.div_ceil(1 << 20) }),
                    nesting,
                )?;
            } else if member.size > self.bytes_left {
                problem = Some(INFLATES_TOO_FAR);
            } else {
                self.bytes_left -= member.size;
                wanted.push(index);
            }
        }
        if names.len() > self.names_left {
            problem = Some(Problem::TooManyMembers { limit: MAX_MEMBERS });
            names.truncate(self.names_left);
        }
        self.store_names(names)?;
        if !wanted.is_empty() {
            let mut take = |index: usize, content: Result<Vec<u8>, Problem>| {
                if content == Err(Problem::Encrypted) {
                    problem = Some(Problem::Encrypted);
                }
                self.member(file, members.get(index)?, content, nesting)
            };
            let unpacked = parsing.in_sandbox(file, |sandbox, task| sandbox.unpack(task, wanted, &mut take))?;
            problem = problem.or(unpacked.err());
        }
        self.problems.extend(problem.map(|problem| (file.path.clone(), problem)));
        Some(())
    }

    fn store_names(&mut self, names: Vec<(String, Named)>) -> Option<()> {
        let source = self.parsing.source;
        let updates: Vec<Update<'_>> =
            names.iter().map(|(path, named)| Update::PutName(path, *named, Some(self.outermost))).collect();
        source.report(commit(source, &*source.data().ok()?, &updates, |_| false)).ok()?;
        self.names_left -= names.len();
        self.found.extend(names.into_iter().map(|(path, _)| path));
        Some(())
    }

    fn member(
        &mut self,
        container: &Fetched,
        member: &Member,
        bytes: Result<Vec<u8>, Problem>,
        nesting: usize,
    ) -> Option<()> {
        if bytes.as_deref().is_ok_and(is_memory_export) {
            return Some(());
        }
        // A member has its container's owner and mode.
        let mtime_ns = mtime_of(container, member);
        let meta = Meta { size: member.size, mtime_ns, ctime_ns: 0, inode: 0, ..container.content.meta };
        let problem = bytes.as_ref().err().cloned();
        let mut file =
            Fetched::new(path_of(container, member), Content { meta, bytes: bytes.ok(), unsettled: false }, self.rules);
        file.container = Some((self.outermost.path.clone(), self.outermost.version));
        if let Some(problem) = problem {
            // The store keeps a problem under the version of the bytes, and there are none.
            file.version = Version::of(format!("\0unread {} {}", file.version, problem.to_json()).as_bytes());
            file.extracted = Some(Err(problem));
        }
        let source = self.parsing.source;
        let has_members = self.parsing.parse_and_store(&mut file, &mut |file| store_document(source, file, None))?;
        self.found.insert(file.path.clone());
        if has_members { self.container(&file, nesting + 1) } else { Some(()) }
    }
}

fn mtime_of(container: &Fetched, member: &Member) -> i64 {
    let own = member.modified.and_then(|seconds| seconds.checked_mul(1_000_000_000));
    own.unwrap_or(container.content.meta.mtime_ns)
}

fn path_of(container: &Fetched, member: &Member) -> String {
    ymem_extract::member_path(&container.path, member)
}

/// An export as one JSON file holds every agent's private records, and names its format first.
fn is_memory_export(bytes: &[u8]) -> bool {
    let start: Vec<u8> = bytes.iter().take(100).copied().filter(u8::is_ascii_graphic).collect();
    start.starts_with(br#"{"format":"ymem-memory""#)
}
