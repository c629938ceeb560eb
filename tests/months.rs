//! Three agents and a person use one memory for 90 days, and `recall` is checked against a plain log.
//!
//! A day passes by moving every time in the folder, and each file's own, one day back.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::harness::{Server, Site, set_mtime};

const DAYS: usize = 90;
const DAY: Duration = Duration::from_secs(86_400);
const AGENTS: [&str; 3] = ["ada", "bo", "cy"];

/// A record as the log has it.
struct Fact {
    id: Value,
    path: String,
    subject: String,
    statement: String,
    is_stated: bool,
    is_retired: bool,
    /// It expires after the work of this day, and before the day ends.
    last_day: usize,
    /// A person has edited it since ymem last wrote it. A second edit would overwrite the first for good.
    is_edited: bool,
}

struct Team<'a> {
    site: &'a Site,
    server: Server,
    rng: fastrand::Rng,
    facts: Vec<Fact>,
    today: usize,
    statements_made: usize,
    /// What was believed at the end of each day.
    log: Vec<BTreeSet<String>>,
}

impl Team<'_> {
    fn new_statement(&mut self, subject: &str) -> String {
        self.statements_made += 1;
        format!("The setting of {subject} is {}.", 1000 + self.statements_made)
    }

    /// A `valid_until`, and the last day that it gives.
    fn lifetime(&mut self) -> (String, usize) {
        let days = self.rng.usize(1..15);
        if self.rng.usize(..4) == 0 {
            (format!("{}h", days * 24 + 6), self.today + days)
        } else {
            ("never".into(), DAYS)
        }
    }

    fn add(&mut self, supersedes: Option<usize>) {
        let subject = format!("topic{}", self.facts.len());
        let statement = self.new_statement(&supersedes.map_or(subject.clone(), |old| self.facts[old].subject.clone()));
        let is_stated = self.rng.usize(..3) == 0;
        let (valid_until, last_day) = self.lifetime();
        let old = supersedes.map(|old| &mut self.facts[old]);
        let ids = Vec::from_iter(old.as_ref().map(|old| &old.id));
        let arguments = json!({ "statement": statement, "subject": subject, "stated_by_user": is_stated, "valid_until": valid_until, "supersedes": ids });
        if old.as_ref().is_some_and(|old| old.is_stated && !is_stated) {
            return drop(self.server.refused("remember", arguments, "conflict"));
        }
        old.into_iter().for_each(|old| old.is_retired = true);
        let mut stored = self.server.remember(arguments);
        let path = format!("mem/{}", stored["path"].as_str().unwrap());
        let id = stored["id"].take();
        self.facts.push(Fact {
            id,
            path,
            subject,
            statement,
            is_stated,
            is_retired: false,
            last_day,
            is_edited: false,
        });
    }

    fn act(&mut self) {
        self.server.act_as(AGENTS[self.rng.usize(..3)]);
        let live: Vec<usize> = (0..self.facts.len()).filter(|&index| !self.facts[index].is_retired).collect();
        let Some(index) = self.rng.choice(live).filter(|_| self.rng.usize(..8) > 0) else { return self.add(None) };
        let subject = self.facts[index].subject.clone();
        let statement = self.new_statement(&subject);
        let (valid_until, last_day) = self.lifetime();
        let action = self.rng.usize(..12);
        let fact = &mut self.facts[index];
        match action {
            0..3 => {
                let mut arguments = json!({ "statement": statement, "subject": subject, "valid_until": valid_until });
                if fact.is_stated {
                    self.server.refused("remember", arguments.clone(), "conflict");
                    arguments["stated_by_user"] = true.into();
                }
                assert_eq!(self.server.remember(arguments)["id"], fact.id);
                fact.statement = statement;
                fact.last_day = last_day;
                fact.is_edited = false;
            }
            3..5 => {
                self.server.call("revise", json!({ "id": fact.id, "valid_until": valid_until }));
                fact.last_day = last_day;
            }
            5..8 if !fact.is_edited => {
                self.site.write(&fact.path, self.site.read(&fact.path).replace(&fact.statement, &statement));
                set_mtime(&self.site.path(&fact.path), SystemTime::now());
                self.server.refresh();
                fact.statement = statement;
                fact.is_stated = true;
                fact.is_edited = true;
            }
            8 => {
                self.server.call("revise", json!({ "id": fact.id, "archived": true }));
                fact.is_retired = true;
            }
            9 => drop(self.server.call("revise", json!({ "id": fact.id, "importance": self.rng.f64() }))),
            _ => self.add(Some(index)),
        }
    }

    fn held(&self, is_unexpired: impl Fn(usize) -> bool) -> BTreeSet<String> {
        let held = self.facts.iter().filter(|fact| !fact.is_retired && is_unexpired(fact.last_day));
        held.map(|fact| fact.statement.clone()).collect()
    }

    fn end_day(&mut self, times: &Regex) {
        self.log.push(self.held(|last_day| last_day > self.today));
        let day_back = |found: &Captures<'_>| (found[0].parse::<Timestamp>().unwrap() - DAY).to_string();
        for (path, bytes, modified) in self.site.contents("mem") {
            let file = self.site.path("mem").join(path);
            std::fs::write(&file, &*times.replace_all(str::from_utf8(&bytes).unwrap(), day_back)).unwrap();
            set_mtime(&file, modified - DAY);
        }
        self.server.refresh();
        self.today += 1;
    }

    /// Checks what `server` says was believed at the end of `day`.
    fn check_day(&self, server: &Server, day: usize) {
        let as_of = Timestamp::now() - SignedDuration::from_hours(24 * (self.today - day) as i64 - 12);
        for mut asked in [json!({ "list": true }), json!({ "query": "setting" })] {
            asked["as_of"] = as_of.to_string().into();
            asked["limit"] = 100.into();
            assert_eq!(
                BTreeSet::from_iter(server.recall(asked)),
                self.log[day],
                "day {day}, asked on day {}",
                self.today
            );
        }
    }
}

#[test]
fn recall_gives_what_holds_and_as_of_what_held() {
    let site = Site::with_memory();
    let server = site.configure(json!({ "allow_mcp_delete": true })).serve();
    let rng = fastrand::Rng::with_seed(90);
    let mut team = Team { site: &site, server, rng, facts: Vec::new(), today: 0, statements_made: 0, log: Vec::new() };
    let times = Regex::new(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|\+\d\d:\d\d)").unwrap();
    while team.today < DAYS {
        (0..team.rng.usize(..5)).for_each(|_| team.act());
        let current = team.held(|last_day| last_day >= team.today);
        for asked in [json!({ "limit": 100 }), json!({ "query": "setting", "limit": 100 })] {
            assert_eq!(BTreeSet::from_iter(team.server.recall(asked)), current, "day {}", team.today);
        }
        team.end_day(&times);
        let day = team.rng.usize(..team.today);
        team.check_day(&team.server, day);
    }
    assert!(
        team.facts.iter().filter(|fact| fact.is_retired).count() > 10 && team.facts.iter().any(|fact| fact.is_edited)
    );

    site.admin(&["memory", "export", "--out", "all.zip"]).ok();
    let copy = Site::with_memory();
    copy.admin(&["memory", "import", site.path("all.zip").to_str().unwrap()]).ok();
    let server = copy.serve();
    (0..DAYS).for_each(|day| team.check_day(&server, day));
}
