//! Runs a script of requests, one a line. `$URL` stands for the server's address.
//!
//! | Line | Reply |
//! |---|---|
//! | `call TOOL JSON`, `rpc METHOD JSON` | The result |
//! | `GET /route`, `POST /route` | The status and the JSON |
//! | `ymem ARGUMENTS`, `ymem-config ARGUMENTS`, with `+` for a space and `< INPUT` | The exit code and the JSON printed |
//! | `help PROGRAM` | The flags of each command |
//! | `cat FILE` | The file's text |
//! | `serve`, `start`, `stop`, `as AGENT`, `token FILE`, `new-token FILE OPTIONS`, `sh COMMAND` | None |
//!
//! A line that starts with `shape` has only the types of its reply pinned.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::harness::{Server, Site};

pub const SHAPE: &str = "shape ";

/// Each request that has a reply, with that reply.
pub fn run(file: &Path, site: &Site) -> Vec<(String, Value)> {
    let script = std::fs::read_to_string(file).unwrap();
    let lines = script.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut player = Player { site, server: None };
    let replies = lines.filter_map(|line| Some((line.to_owned(), player.play_at_rest(line)?))).collect();
    if let Some(server) = player.server {
        server.stop();
    }
    replies
}

struct Player<'a> {
    site: &'a Site,
    server: Option<Server>,
}

impl Player<'_> {
    fn server(&mut self) -> &mut Server {
        self.server.as_mut().unwrap()
    }

    /// A write is followed by a scan, so a request for the server's state is repeated until none is running.
    fn play_at_rest(&mut self, line: &str) -> Option<Value> {
        let mut reply = self.play(line)?;
        while reply.to_string().contains(r#""progress":{"#) && (line.contains("status") || line.contains("/health")) {
            self.server().settle();
            reply = self.play(line)?;
        }
        Some(reply)
    }

    fn play(&mut self, line: &str) -> Option<Value> {
        let url = self.server.as_ref().map_or("", |server| &server.url);
        let line = line.trim_start_matches(SHAPE).replace("$URL", url);
        let (verb, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let (name, json) = rest.split_once(' ').unwrap_or((rest, "{}"));
        match verb {
            "serve" => self.server = Some(self.site.serve()),
            "start" => self.server = Some(self.site.start(&[])),
            "stop" => self.server.take().unwrap().stop(),
            "as" => self.server().act_as(rest),
            "token" => {
                let token = self.site.read(rest);
                self.server().sign_in(&token);
                self.server().settle();
            }
            "new-token" => self.site.write(name, self.site.token(json)),
            "sh" => drop(Site::run(self.site.command("sh").args(["-c", rest])).ok()),
            "cat" => return Some(self.site.read(rest).into()),
            "call" => {
                let arguments: Value = serde_json::from_str(json).unwrap();
                let mut result = self.server().rpc("tools/call", json!({ "name": name, "arguments": arguments }));
                // The text form is for models, and may be reworded.
                result["content"][0]["text"] =
                    result["content"][0]["text"].as_str().is_some_and(|text| !text.is_empty()).into();
                return Some(result);
            }
            "rpc" => return self.server().try_rpc(name, serde_json::from_str(json).unwrap(), &[]),
            "GET" | "POST" => {
                let server = self.server();
                let headers: Vec<_> =
                    server.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
                let reply = server.ask(&headers, &line, "");
                let kind = reply.headers["content-type"].to_str().unwrap();
                return Some(json!({ "status": reply.status, "type": kind, "body": reply.json() }));
            }
            "ymem" | "ymem-config" => return Some(self.command(verb, rest)),
            "help" => return Some(self.help(rest, &[])),
            _ => panic!("not a request: {line}"),
        }
        None
    }

    fn program(&self, name: &str) -> std::process::Command {
        if name == "ymem" { self.site.program() } else { self.site.admin_program() }
    }

    fn command(&self, program: &str, line: &str) -> Value {
        let (arguments, input) = line.split_once(" < ").unwrap_or((line, ""));
        let arguments = arguments.split(' ').map(|argument| argument.replace('+', " "));
        let output = Site::run_with_input(self.program(program).args(arguments), &format!("{input}\n"));
        match serde_json::from_str::<Value>(&output.stdout) {
            Ok(printed) => json!({ "code": output.code, "json": printed }),
            // Only these two print text for a program to read.
            Err(_) if line.starts_with("get ") || line.starts_with("kv get ") => {
                json!({ "code": output.code, "text": output.stdout })
            }
            Err(_) => json!({ "code": output.code }),
        }
    }

    /// The flags of a command, and the same of each command below it.
    fn help(&self, program: &str, command: &[&str]) -> Value {
        let help = Site::run(self.program(program).args(command).arg("-h")).ok().stdout;
        let section = |title: &str| help.split(title).nth(1).unwrap_or_default().split("\n\n").next().unwrap().lines();
        let flags_of = |line: &'_ str| -> Vec<String> {
            let words = line.split_whitespace().take_while(|word| word.starts_with('-'));
            words.map(|word| word.split([',', '[', '=']).next().unwrap().to_owned()).collect()
        };
        let flags: Vec<String> = section("Options:\n").flat_map(flags_of).collect();
        let names = section("Commands:\n").filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let below = names.filter(|name| !["", "help"].contains(name));
        let commands: Map<String, Value> =
            below.map(|name| (name.to_owned(), self.help(program, &[command, &[name]].concat()))).collect();
        json!({ "flags": flags, "commands": commands })
    }
}
