//! Keeps keys, tokens, passwords, and identity and card numbers out of a memory that others can open.
//!
//! It goes by the shapes that such things have, and by the words around them. It cannot find every secret.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use ymem_model::{Code, Refusal, Result};

type Confirm = fn(&Captures<'_>) -> bool;

/// Each entry has the kind of secret, a pattern, and a check that confirms a match. Word boundaries are ASCII-only,
/// since Chinese text puts no space before a value.
const SHAPES: &[(&str, &str, Confirm)] = &[
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----|PuTTY-User-Key-File-\d", |_| true),
    (
        "a cloud access key",
        r"(?-u:\b)((AKIA|ASIA)[0-9A-Z]{16}|LTAI[0-9A-Za-z]{12,24}|AKID[0-9A-Za-z]{28,36}|AIza[0-9A-Za-z_-]{35})",
        |_| true,
    ),
    (
        "an API key or token",
        r"(?-u:\b)(gh[pousr]_[0-9A-Za-z]{30,}|github_pat_[0-9A-Za-z_]{30,}|glpat-[0-9A-Za-z_-]{20,}|xox[abprs]-[0-9A-Za-z-]{10,}|(npm|hf|ytm)_[0-9A-Za-z]{30,}|[rs]k_(live|test)_[0-9A-Za-z]{16,})",
        |_| true,
    ),
    ("an API key or token", r"(?-u:\b)sk-(?<value>[0-9A-Za-z_-]{20,})", |found| is_random(&found["value"])),
    ("a signed token", r"eyJ[0-9A-Za-z_-]{8,}\.eyJ[0-9A-Za-z_-]{8,}\.[0-9A-Za-z_-]{8,}", |_| true),
    ("an API key or token", r"(?i)(?-u:\b)(bearer|authorization:\s*basic)\s+(?<value>[0-9a-z._~+/=-]{16,})", |found| {
        is_random(&found["value"])
    }),
    ("a password", r"[a-z][a-z0-9+]*://[^\s/:@]*:(?<value>[^\s/@]{3,})@", |found| !is_stand_in(&found["value"])),
    (
        "a password",
        r#"(?i)(password|passwd|passphrase|passcode|(?-u:\b)pwd|(?-u:\b)pin(?-u:\b)|密码|密碼|口令)["']?\s*(?<link>[:=：]|(for|of|to)(\s+[^\s:=]+){1,4}?(\s*:|\s+(is|was)\s)|(is|was)\s*:?\s|[是为為][:：]?)?\s*["'`“]?(?<value>[!#-&(-+\--:<-_a-~]{4,})(?<after>.?)"#,
        is_password,
    ),
    (
        "an API key or token",
        r#"(?i)(api[ _-]?key|access[ _-]?key|secret[ _-]?(access[ _-]?)?key|account[ _-]?key|private[ _-]?key|secret|token|密钥|密鑰|秘钥|令牌)["']?\s*([:=：]|is\s|[是为為][:：]?)\s*["'`“]?(?<value>[0-9a-z._~+/=-]{12,})"#,
        |found| is_random(&found["value"]) && !is_stand_in(&found["value"]),
    ),
    (
        "an identity number",
        r"(?<before>.{0,24}?)(?-u:\b)(?<value>[1-8]\d{5}(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\d{3}[\dXx])(?-u:\b)",
        is_resident_id,
    ),
    (
        "an identity number",
        r"(?i)((?-u:\b)ssn|social security)\D{0,20}\d{3}-?\d\d-?\d{4}(?-u:\b)|身份[证證]\D{0,8}\d{17}[\dX]",
        |_| true,
    ),
    (
        "a card number",
        r"(?<before>.{0,24}?)(?-u:\b)(?<value>\d{15,19}|\d{4}([ -]\d{4}){3}([ -]?\d{3})?|\d{4}[ -]\d{6}[ -]\d{5})(?-u:\b)",
        is_card,
    ),
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile =
        |(_, pattern, _): &(_, &str, _)| Regex::new(&pattern.replace(r"\d", "[0-9]")).expect("the patterns are tested");
    SHAPES.iter().map(compile).collect()
});

/// Refuses if any text seems to hold a secret. The refusal names the kind of secret, and never the value.
pub fn screen(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    for text in texts {
        let mut shapes = SHAPES.iter().zip(PATTERNS.iter());
        if let Some(((kind, ..), _)) =
            shapes.find(|((.., confirm), pattern)| pattern.captures_iter(text.as_ref()).any(|found| confirm(&found)))
        {
            let error = format!(
                "nothing was stored, as the text seems to hold {kind}; leave the value out, and say where it is kept instead"
            );
            return Err(Refusal::new(Code::Secret, error).with("kind", kind));
        }
    }
    Ok(())
}

/// Whether a value looks randomly generated, unlike words joined by dashes, as in a package's name.
fn is_random(value: &str) -> bool {
    let is_mixed = |run: &str| {
        let has = |test: fn(char) -> bool| run.contains(test);
        let humps =
            run.as_bytes().array_windows().filter(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase()).count();
        run.len() >= 10 && (has(|c| c.is_ascii_digit()) || humps * 5 >= run.len() || run.len() >= 24)
    };
    value.split(['-', '_', '.', '/']).any(is_mixed) || value.bytes().filter(u8::is_ascii_digit).count() >= 10
}

/// Whether a value is a variable, a placeholder or a path, which refers to a secret without revealing it.
fn is_stand_in(value: &str) -> bool {
    let lower = value.to_lowercase();
    value.starts_with(['$', '<', '{', '%', '*', '/', '~', '['])
        || value.contains("://")
        || (value.contains('_') && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'))
        || ["password", "pass", "passwd", "secret", "1password", "redacted", "none", "null", "true", "false"]
            .contains(&lower.as_str())
        || ["xxx", "your_", "your-", "os.environ", "process.env", "getenv", "env."]
            .iter()
            .any(|start| lower.starts_with(start))
}

/// Whether a match holds a real password. "The password is required" does not; "the password is hunter2" does.
fn is_password(found: &Captures<'_>) -> bool {
    let value = found["value"].trim_end_matches(['.', ':', ')', '?']);
    let has = |test: fn(char) -> bool| value.contains(test);
    let is_rule = found["after"].starts_with(['位', '天', '个', '年'])
        || value.split('-').all(|part| part.len() <= 3 && !part.is_empty());
    let is_prose =
        value.contains('-') && value.split('-').skip(1).all(|part| part.bytes().all(|byte| byte.is_ascii_lowercase()));
    let is_odd = has(|c| c.is_ascii_digit()) || (has(|c| "!@#$%^&*+".contains(c)) && value.len() >= 6);
    let link = found.name("link").map_or("", |link| link.as_str());
    let is_quoted = found["after"].starts_with(['"', '\'', '`', '”']);
    let is_named = match link {
        // With no "is", ":" or "=" after the keyword, accept only a value that cannot be an ordinary word.
        "" => {
            is_odd
                && value.len() >= 6
                && !value.starts_with(['-', '_', 's', '.', '@'])
                && !found[0].to_lowercase().starts_with("pin")
        }
        "=" => true,
        _ => {
            is_odd
                || is_quoted
                || (matches!(link, ":" | "：")
                    && found["after"].is_empty()
                    && value.len() >= 8
                    && !value.ends_with("ed"))
        }
    };
    is_named && value.len() >= 4 && !is_rule && !is_prose && !is_stand_in(value)
}

fn says(before: &str, words: &[&str]) -> bool {
    let before = before.to_lowercase();
    words.iter().any(|word| before.contains(word))
}

/// Whether the text before a number marks it as something harmless, such as an order number. A check digit is not
/// enough, since one long number in ten passes it by chance.
fn is_other_number(before: &str) -> bool {
    let others = [
        "order",
        "invoice",
        "tracking",
        "ticket",
        "serial",
        "imei",
        "trace",
        "timestamp",
        "build",
        " id",
        "_id",
        "单",
        "單",
        "流水",
        "编号",
        "序列",
        "发票",
    ];
    before.ends_with(['.', '-', '/', '#'])
        || (says(&format!(" {before}"), &others)
            && !says(before, &["card", "visa", "卡", "身份", "national", "resident"]))
}

/// Whether a match is a Chinese resident identity number, by its check digit (ISO 7064 MOD 11-2).
fn is_resident_id(found: &Captures<'_>) -> bool {
    let digits = found["value"].bytes().map(|byte| if byte.is_ascii_digit() { u32::from(byte - b'0') } else { 10 });
    digits.fold(0, |sum, digit| (sum * 2 + digit) % 11) == 1
        && !is_other_number(&found["before"].to_lowercase().replace("id", ""))
}

/// Whether a match is a payment card number, by its Luhn check digit and its issuer's prefix.
fn is_card(found: &Captures<'_>) -> bool {
    let digits: Vec<u32> = found["value"].chars().filter_map(|c| c.to_digit(10)).collect();
    let sum: u32 = digits
        .iter()
        .rev()
        .enumerate()
        .map(|(at, digit)| if at % 2 == 1 { digit * 2 % 10 + digit / 5 } else { *digit })
        .sum();
    let has_issuer = matches!(
        (&digits[..], digits.len()),
        ([4, ..] | [5, 1..=5, ..] | [2, 2..=7, ..] | [3, 5, ..] | [6, 0 | 5, ..], 16)
            | ([3, 4 | 7, ..], 15)
            | ([6, 2, ..], 16..=19)
    );
    sum.is_multiple_of(10) && has_issuer && !is_other_number(&found["before"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_refused_by_kind_and_never_quoted() {
        // Built from pieces, so that no scanner takes this file for a leak.
        let tail = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
        for (kind, texts) in [
            ("private key", vec![format!("-----BEGIN OPENSSH {} KEY-----", "PRIVATE")]),
            ("access key", vec![format!("密钥{}IOSFODNN7EXAMPLE", "AKIA"), format!("{}{tail}", "AIza")]),
            (
                "token",
                [
                    "ghp_",
                    "sk-ant-api03-",
                    "sk-",
                    "xoxb-",
                    "Bearer ",
                    "api_key = ",
                    "token: ",
                    "令牌是",
                    "\"client_secret\": \"",
                ]
                .map(|head| format!("use {head}{tail}"))
                .to_vec(),
            ),
            ("token", vec![format!("{0}hbGciOiJIUzI1NiJ9.{0}zdWIiOiJhIn0.{tail}", "eyJ")]),
            (
                "password",
                [
                    "password: hunter2",
                    "My password is Tr0ub4dor&3.",
                    "DB_PASSWORD=letmein",
                    "数据库密码是Abc12345，别外传",
                    "密码：123456",
                    "wifi密码 88886666",
                    "the password for the admin account is hunter22",
                    "the password is \"swordfish\"",
                    "password: swordfish",
                    "postgres://app:s3cret@db/x",
                    "my PIN is 4921",
                ]
                .map(str::to_owned)
                .to_vec(),
            ),
            (
                "identity",
                ["身份证11010519491231002X", "her ID is 11010519491231002X", "SSN 078-05-1120"]
                    .map(str::to_owned)
                    .to_vec(),
            ),
            (
                "card",
                [
                    "4111111111111111",
                    "order paid by card 4111 1111 1111 1111",
                    "卡号6212345678901265",
                    "3782-822463-10005",
                ]
                .map(str::to_owned)
                .to_vec(),
            ),
        ] {
            for text in texts {
                let error = screen([&text]).expect_err(&text).error;
                assert!(error.contains(kind) && !error.contains(|c: char| c.is_ascii_digit()), "{text}: {error}");
            }
        }
    }

    #[test]
    fn ordinary_text_is_accepted() {
        for text in [
            "Fixed in commit 3fa85f6457174562b3fc2c963f66afa6d1e0b9c4",
            "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
            "request 550e8400-e29b-41d4-a716-446655440000",
            "Order 4111111111111111 has shipped",
            "订单号 202608041234567890",
            "订单号：6212345678901265",
            "Reset your password every 90 days",
            "reset your password",
            "The password is required.",
            "The password is stored in 1Password",
            "password: see the vault",
            "The password is case-sensitive",
            "密码是8-16位，每90天更换",
            "密码策略见 ISO27001",
            "password = $DB_PASSWORD",
            "postgres://user:password@host/db",
            "The token is refreshed hourly",
            "token: GITHUB_ACCESS_TOKEN",
            "max_tokens=4096",
            "api_key = os.environ",
            "Use sk-learn-compatible-estimators-only",
            "The secret is in /etc/app/secret2026",
            "call 13800138000 at 1767225600123",
            "pi is 3.4111111111111111",
            "Pin v1.2.345 of the library",
            "passwords use argon2id",
            "Bearer authentication is on",
            "password: required",
        ] {
            assert!(screen([text]).is_ok(), "{text}");
        }
    }
}
