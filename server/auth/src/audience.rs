//! Who may read a file, as far as the config and the grants say.

use ymem_config::Member;
use ymem_model::{AGENTS, Zone};
use ymem_sync::Source;

use crate::visibility::grants_in;
use crate::writing::rules_over;

/// Admins are left out, since they may read everything.
pub enum Audience {
    Everyone,
    Only(Vec<Member>),
}

impl Audience {
    pub fn of(source: &Source, path: &str) -> Self {
        let settings = source.settings();
        let settings = &settings.source;
        let of_source = match (Zone::of(path).owner.filter(|_| settings.memory), &settings.readers) {
            (Some(owner), _) => {
                let agents = grantees(source, &owner).into_iter().chain([owner]);
                Self::Only(agents.filter_map(|agent| agent.parse().ok()).map(Member::Agent).collect())
            }
            (None, readers) => Self::listed(readers, &settings.writers),
        };
        match source.data() {
            Ok(data) if !settings.mirrors() => rules_over(settings, &data, path)
                .fold(of_source, |so_far, rule| so_far.shared_with(Self::listed(&rule.readers, &rule.writers))),
            // Nobody is sure to pass an access list.
            _ => Self::Only(Vec::new()),
        }
    }

    fn listed(readers: &Option<Vec<Member>>, writers: &Option<Vec<Member>>) -> Self {
        let with_writers = |readers: &Vec<Member>| readers.iter().chain(writers.iter().flatten()).cloned().collect();
        readers.as_ref().map(with_writers).map_or(Self::Everyone, Self::Only)
    }

    fn shared_with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Everyone, either) | (either, Self::Everyone) => either,
            (Self::Only(own), Self::Only(others)) => {
                Self::Only(own.into_iter().filter(|member| others.contains(member)).collect())
            }
        }
    }

    /// Whether all of this audience is sure to be in `other`. Who is in a group is known only when they call, so an
    /// agent counts as in it only if it is listed, or is `known_reader`.
    pub fn is_within(&self, other: &Self, known_reader: Option<&str>) -> bool {
        let is_known = |member: &Member| matches!(member, Member::Agent(agent) if Some(agent.as_str()) == known_reader);
        match (self, other) {
            (_, Self::Everyone) => true,
            (Self::Everyone, Self::Only(_)) => false,
            (Self::Only(own), Self::Only(others)) => {
                own.iter().all(|member| others.contains(member) || is_known(member))
            }
        }
    }
}

/// The agents that have a grant to read what is private to `owner`.
fn grantees(source: &Source, owner: &str) -> Vec<String> {
    let found = source.read(|_, reader| {
        let mut agents = Vec::new();
        for path in reader.paths_within(AGENTS)? {
            let Some(file) = reader.document(&path)? else { continue };
            if grants_in(&reader.text(file.text, 0..file.bytes)?).iter().any(|granted| granted == owner) {
                agents.extend(ymem_model::split(&path).1.strip_suffix(".md").map(str::to_owned));
            }
        }
        Ok(agents)
    });
    found.unwrap_or_default()
}
