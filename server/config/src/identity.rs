//! The names of agents and groups, and the lists of them that a source admits.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

/// Lower case, matching `[a-z0-9][a-z0-9._-]{0,63}`. It names a folder, so it has no dot at its end or after another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AgentId(String);

impl AgentId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for AgentId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let id = text.trim().to_ascii_lowercase();
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        let has_plain_dots = !id.ends_with('.') && !id.contains("..");
        if id.len() <= 64
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(allowed)
            && has_plain_dots
        {
            return Ok(Self(id));
        }
        let shown: String = text.chars().take(80).collect();
        Err(format!(
            "{shown:?} is not an agent id; use up to 64 of a-z, 0-9, _, - and single inner dots, starting with a letter or digit"
        ))
    }
}

impl TryFrom<String> for AgentId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A group's name, without the `@`. Nearly any text is allowed, since an OIDC issuer chooses its own group names.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Group {
    spelling: String,
    lower_case: String,
    is_case_sensitive: bool,
}

impl Group {
    /// For a caller's group whose issuer tells names apart by case.
    pub fn case_sensitive(self) -> Self {
        Self { is_case_sensitive: true, ..self }
    }

    pub fn is_case_sensitive(&self) -> bool {
        self.is_case_sensitive
    }

    /// Whether this group of a caller is the one that the config lists.
    pub fn is(&self, listed: &Self) -> bool {
        if self.is_case_sensitive { self.spelling == listed.spelling } else { self.lower_case == listed.lower_case }
    }
}

impl FromStr for Group {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelling = text.trim().strip_prefix('@').unwrap_or(text).trim().to_owned();
        let lower_case = spelling.to_lowercase();
        if (1..=256).contains(&lower_case.len()) && !lower_case.contains(char::is_control) {
            return Ok(Self { spelling, lower_case, is_case_sensitive: false });
        }
        Err(format!("{:?} is not a group; give a name of up to 256 bytes", text.chars().take(80).collect::<String>()))
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_case_sensitive { &self.spelling } else { &self.lower_case })
    }
}

impl Serialize for Group {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// An entry of `readers` or `writers`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Member {
    Agent(AgentId),
    Group(Group),
}

impl FromStr for Member {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim_start().starts_with('@') {
            text.parse().map(Self::Group)
        } else {
            text.parse().map(Self::Agent).map_err(|problem| format!("{problem}, or @ and a group"))
        }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(agent) => agent.fmt(f),
            Self::Group(group) => write!(f, "@{group}"),
        }
    }
}

impl Serialize for Member {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
