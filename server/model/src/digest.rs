//! Short names for long texts.

/// Twelve hex digits that stand for these texts. Stored file names and ids are made of them, so they never change.
pub fn digest(parts: &[&str]) -> String {
    let json = serde_json::Value::from(parts).to_string();
    let hex = blake3::hash(json.as_bytes()).to_hex();
    hex[..12].to_owned()
}
