//! Tells files that hold keys. They are never downloaded, although the catalogue knows them by name.

use ymem_text::FileName;

/// How much of a file is looked at.
pub const START_BYTES: u64 = 64 << 10;

const EXTENSIONS: &str = "pem key pfx p12 p8 jks keystore ppk kdbx keytab gpg env password token";
const SSH_NAMES: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const MARKS: [&str; 3] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PuTTY-User-Key-File"];

pub fn holds_keys(path: &str, start: &[u8]) -> bool {
    let path = path.to_lowercase();
    let FileName { stem, extension, .. } = FileName::of(&path);
    // Keynote's slides have this extension too, and are a zip file.
    let is_keynote = extension == "key" && start.starts_with(b"PK");
    let by_name =
        EXTENSIONS.split(' ').any(|own| own == extension) || (SSH_NAMES.contains(&stem) && extension != "pub");
    let text = String::from_utf8_lossy(&start[..start.len().min(START_BYTES as usize)]);
    (by_name && !is_keynote) || MARKS.iter().any(|mark| text.contains(mark))
}
