//! Starting and stopping, services, and `doctor`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::{Value, json};

use crate::harness::{Site, alive, eventually};

/// Stops a detached server even if the test fails.
struct Stopping<'a>(&'a Site);

impl Drop for Stopping<'_> {
    fn drop(&mut self) {
        self.0.admin(&["stop"]);
    }
}

#[test]
fn start_stop_restart_and_logs_need_no_service_and_no_token() {
    let site = Site::with(&[("n/a.md", "x")]);
    let (_stopping, pid) =
        (Stopping(&site), || site.admin(&["status", "--json"]).json()["pid"].as_u64().map(|pid| pid as u32));
    site.token("alice");
    assert!(
        site.admin(&["start"]).ok().stdout.contains("/mcp") && site.admin(&["start"]).ok().stdout.contains("already")
    );
    let first = pid().unwrap();
    site.admin(&["config", "set", "data_dir", "elsewhere"]).fails_with(&["ymem-config stop"]);
    site.admin(&["client", "install", "--target", "cursor", "--token", "mistyped"])
        .fails_with(&["nothing was changed", "token"]);
    site.admin(&["restart"]).ok();
    assert_ne!(pid().unwrap(), first);
    eventually("the first has ended", || !alive(first));
    let log = site.admin(&["logs"]).ok().stdout;
    assert!(
        log.contains("stopping")
            && log.contains("token new")
            && site.admin(&["logs", "-n", "1"]).stdout.lines().count() == 1,
        "{log}"
    );
    assert!(site.admin(&["stop"]).ok().stdout.contains("stopped") && pid().is_none());
    assert!(site.admin(&["stop"]).ok().stdout.contains("not running"));

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    site.configure(json!({ "port": taken.local_addr().unwrap().port() }))
        .admin(&["start"])
        .fails_with(&["cannot listen", "--port"]);
}

#[test]
fn doctor_names_each_fault_with_its_fix() {
    let mut site = Site::with(&[("good/a.md", "x"), ("closed/a.md", "x"), ("fixed/a.md", "x")]);
    let report = site.admin(&["doctor", "--json"]).ok().json();
    assert!(report["ok"] == true && report["checks"].to_string().contains("is free"), "{report}");

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut sources = ["good", "closed", "fixed", "missing"].map(|name| site.source(name)).to_vec();
    sources.push(json!({ "name": "unc", "dir": r"\\nas\docs" }));
    site.configure(
        json!({ "port": taken.local_addr().unwrap().port(), "auth": { "mode": "token" }, "sources": sources }),
    );
    site.drop_privileges();
    let set_mode = |path, mode| fs::set_permissions(site.path(path), Permissions::from_mode(mode)).unwrap();
    set_mode("closed", 0o000);
    set_mode("fixed", 0o555);
    let fix = |check: &str, message: &str| {
        let output = site.admin(&["doctor", "--json"]);
        let checks = output.json()["checks"].take();
        let is_it = |one: &&Value| one["check"] == check && one["message"].as_str().unwrap().contains(message);
        assert_eq!(output.code, 1);
        checks.as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("no {message}: {checks:#}"))["fix"]
            .to_string()
    };
    for (check, message, cure) in [
        ("source closed", "may not be read", "read access"),
        ("source fixed", "writable", "--readonly"),
        ("source missing", "does not exist", "mount"),
        ("config", "open_as", "edit"),
        ("port", "cannot listen", "config set port"),
        ("access", "there is none", "token new"),
    ] {
        assert!(fix(check, message).contains(cure), "{check}");
    }
    set_mode(".ymem/data", 0o755);
    assert!(fix("data folder", "other users").contains("chmod 700"));
    site.write(".ymem/config.json", "{\"prot\": 1}");
    assert!(fix("config", "did you mean").contains("edit"));
    ["closed", "fixed"].into_iter().for_each(|path| set_mode(path, 0o755));
}

#[test]
#[ignore = "needs root"]
fn root_leaves_another_users_data_usable_by_that_user() {
    let mut site = Site::with(&[("n/a.md", "walrus")]);
    site.ymem(&["index"]).ok();
    site.drop_privileges();
    let mut as_root = std::process::Command::new(site.path("ymem-config"));
    Site::run(as_root.arg("--config").arg(site.config_file()).args(["token", "new", "--agent", "a"])).ok();
    assert!(
        site.tree(".ymem/data")
            .iter()
            .all(|path| fs::metadata(site.path(&format!(".ymem/data/{path}"))).unwrap().uid() != 0)
    );
    assert_eq!(site.serve().get("/recent", &[]).0, 401);
}

/// Stands in for systemd: it notes each call, and runs the unit's command when told to start it.
const SYSTEMCTL: &str = r#"#!/bin/sh
echo "$*" >>"$HOME/calls"
case "$*" in *" enable --now ymem" | *" start ymem")
  sh -c "exec $(sed -n 's/^ExecStart=//p' "$HOME/.config/systemd/user/ymem.service")" >/dev/null 2>&1 &
esac
"#;

#[test]
#[cfg(target_os = "linux")]
fn a_users_service_is_installed_started_stopped_and_removed_through_systemd() {
    let mut site = Site::with(&[("n/a.md", "x")]);
    for (name, script) in
        [("bin/systemctl", SYSTEMCTL), ("bin/loginctl", "#!/bin/sh\n"), ("bin/journalctl", "#!/bin/sh\necho \"$*\"\n")]
    {
        site.write(name, script);
        fs::set_permissions(site.path(name), Permissions::from_mode(0o755)).unwrap();
    }
    site.drop_privileges();
    let _stopping = Stopping(&site);
    let admin = |line: &str| {
        Site::run(
            site.admin_program()
                .env("PATH", format!("{}:/usr/bin:/bin", site.path("bin").display()))
                .args(line.split(' ')),
        )
        .ok()
    };
    assert!(admin("service install").stdout.contains("is running"));
    let status = admin("service status --json").json();
    assert!(
        status["installed"] == true
            && status["running"] == true
            && !site.read(".config/systemd/user/ymem.service").contains("User=")
    );
    admin("restart");
    assert!(admin("logs -f").stdout.contains("--user-unit ymem --lines 100 --follow"));
    admin("service uninstall");
    let calls: Vec<String> = site
        .read("calls")
        .lines()
        .filter(|call| !call.contains("show-") && !call.contains("is-enabled"))
        .map(|call| call.replace("--user ", ""))
        .collect();
    assert_eq!(calls, ["daemon-reload", "enable --now ymem", "stop ymem", "start ymem", "disable --now ymem"]);
    assert_eq!(
        admin("service status --json").json(),
        json!({ "installed": false, "enabled": false, "running": false, "service": null })
    );
}

const ODD_CONFIG: &str = "R&D 100% $x/config.json";

#[test]
fn every_manager_gets_paths_as_text() {
    let site = Site::empty();
    let preview = |more: &[&str]| {
        site.admin(&[&["--config", ODD_CONFIG, "service", "install", "--dry-run", "--manager"], more].concat()).ok()
    };
    assert!(preview(&["systemd"]).stdout.contains("/R&D 100%% $$x/config.json\"\n"));
    let environment =
        format!("\nEnvironmentFile=-{}/R&D 100%% $x/environment\n", site.path("").components().as_path().display());
    assert!(preview(&["systemd"]).stdout.contains(&environment));
    assert!(preview(&["launchd"]).stdout.contains("/R&amp;D 100% $x/config.json</string>"));
    let (task, service) = (preview(&["windows"]), preview(&["windows", "--system"]));
    assert!(
        task.stdout.contains("<LogonTrigger>")
            && task.stdout.contains("R&amp;D")
            && task.stdout.contains("--no-console<")
            && task.stderr.contains("schtasks /Create")
    );
    assert!(service.stderr.contains("sc.exe create ymem") && service.stdout.ends_with("--windows-service"));
    assert_eq!(site.tree(""), [""; 0]);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            site.admin(&["completions", shell]).ok().stdout.contains("doctor")
                && site.ymem(&["completions", shell]).ok().stdout.contains("no-auth")
        );
    }
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit() {
    let site = Site::empty();
    site.write(
        "ymem.service",
        site.admin(&["--config", ODD_CONFIG, "service", "install", "--system", "--dry-run"]).ok().stdout,
    );
    assert_eq!(Site::run(site.command("systemd-analyze").args(["verify", "./ymem.service"])).ok().stderr, "");
}
