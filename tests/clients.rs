//! `ymem-config client`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::Site;

const URL: &str = "https://nas.example.test:7083/mcp";
const AGENT_URL: &str = "https://nas.example.test:7083/mcp?format=text";
const APP_DATA: &str = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };

fn install(site: &Site, target: &str, more: &[&str]) -> String {
    site.admin(&[&["client", "install", "--target", target], more].concat()).ok().stdout
}

fn plain_json(text: &str) -> Value {
    serde_json::from_str(&text.replace("// mine", "").replace('\u{feff}', "")).unwrap()
}

#[test]
fn each_client_gets_its_own_form_and_keeps_everything_else() {
    let (headers, program) = (json!({ "Authorization": "Bearer T0KEN" }), env!("CARGO_BIN_EXE_ymem"));
    for (target, file, section, entry) in [
        ("claude-code", ".claude.json", "mcpServers", json!({ "type": "http", "url": AGENT_URL, "headers": headers })),
        (
            "claude-desktop",
            "@/Claude/claude_desktop_config.json",
            "mcpServers",
            json!({ "command": program, "args": ["stdio", "--url", URL, "--format", "text"], "env": { "YMEM_TOKEN": "T0KEN" } }),
        ),
        ("cursor", ".cursor/mcp.json", "mcpServers", json!({ "url": AGENT_URL, "headers": headers })),
        ("vscode", "@/Code/User/mcp.json", "servers", json!({ "type": "http", "url": AGENT_URL, "headers": headers })),
        ("gemini-cli", ".gemini/settings.json", "mcpServers", json!({ "httpUrl": AGENT_URL, "headers": headers })),
        (
            "windsurf",
            ".codeium/windsurf/mcp_config.json",
            "mcpServers",
            json!({ "serverUrl": AGENT_URL, "headers": headers }),
        ),
        ("qwen-code", ".qwen/settings.json", "mcpServers", json!({ "httpUrl": AGENT_URL, "headers": headers })),
        (
            "opencode",
            ".config/opencode/opencode.jsonc",
            "mcp",
            json!({ "type": "remote", "url": AGENT_URL, "headers": headers, "oauth": false }),
        ),
    ] {
        let (site, file, options) = (Site::empty(), file.replace('@', APP_DATA), ["--url", URL, "--token", "T0KEN"]);
        let old = format!(
            "\u{feff}{{\r\n  // mine\r\n  \"big\": 12345678901234567890,\r\n  \"{section}\": {{\r\n    \"other\": {{ \"command\": \"x\" }}\r\n  }}\r\n}}\r\n"
        );
        site.write(&file, &old);
        let preview = install(&site, target, &[&options[..], &["--dry-run"]].concat());
        assert!(
            preview.contains(URL)
                && !preview.contains("T0KEN")
                && site.tree("") == [file.clone()]
                && site.read(&file) == old,
            "{target}"
        );

        install(&site, target, &options);
        let new = site.read(&file);
        assert_eq!(plain_json(&new)[section], json!({ "other": { "command": "x" }, "ymem": entry }), "{target}");
        assert_eq!(std::fs::metadata(site.path(&file)).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(install(&site, target, &options).contains("nothing to change"));
        assert_eq!((site.read(&file), site.read(&format!("{file}.ymem-backup"))), (new, old.clone()));
        assert!(site.admin(&["client", "list"]).stdout.contains(&format!("{target:14}  has ymem")));
        site.admin(&["client", "uninstall"]).ok();
        assert_eq!(site.read(&file), old, "{target}");
    }
}

#[test]
fn codex_keeps_its_comments_and_a_users_own_keys_through_a_change_of_transport() {
    let site = Site::empty();
    let old = "# mine\nmodel = \"o\"  # kept\n\n[mcp_servers.other]\ncommand = \"x\"\n";
    site.write(".codex/config.toml", old);
    install(&site, "codex", &["--agent", "Codex"]);
    site.write(".codex/config.toml", site.read(".codex/config.toml") + "tool_timeout_sec = 90\n");
    assert!(site.read(".codex/config.toml").contains("env = { YMEM_AGENT_ID = \"codex\" }"));
    install(&site, "codex", &["--url", URL, "--token", "T0KEN"]);
    let entry = format!(
        "\n[mcp_servers.ymem]\ntool_timeout_sec = 90\nurl = \"{AGENT_URL}\"\nhttp_headers = {{ Authorization = \"Bearer T0KEN\" }}\n"
    );
    assert_eq!(site.read(".codex/config.toml"), [old, &entry].concat());
    site.admin(&["client", "uninstall", "--target", "codex"]).ok();
    assert_eq!(site.read(".codex/config.toml"), old);
}

#[test]
fn the_default_is_the_running_server_if_it_lets_the_client_in_and_else_stdio() {
    let site = Site::with(&[("n/a.md", "x")]);
    let entry = || plain_json(&install(&site, "manual", &[]))["mcpServers"]["ymem"].take();
    assert_eq!(entry()["args"], json!(["stdio", "--config", site.config_file(), "--format", "text"]));
    let server = site.serve();
    assert_eq!(entry()["url"], format!("{}/mcp?format=text", server.url));
    site.token("alice");
    assert_eq!(entry()["args"][0], "stdio");

    site.write(".config/opencode/opencode.json", r#"{"mcp": {"servers": {}}}"#);
    site.write(".cursor/mcp.json", "{ broken");
    site.write(".gemini/settings.json", r#"{"mcpServers": []}"#);
    site.write(".qwen/settings.json", "");
    site.admin(&["client", "install"]).fails_with(&["cursor", "gemini-cli", "left alone"]);
    assert_eq!(
        plain_json(&site.read(".config/opencode/opencode.json"))["mcp"]["servers"]["ymem"]["command"][1],
        "stdio"
    );
    assert_eq!(plain_json(&site.read(".qwen/settings.json"))["mcpServers"]["ymem"]["args"][0], "stdio");
    assert_eq!((&*site.read(".cursor/mcp.json"), site.tree(".gemini").len()), ("{ broken", 1));
}

#[test]
fn a_clients_own_home_variable_is_followed() {
    for (target, variable, file) in [
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("qwen-code", "QWEN_HOME", "settings.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
    ] {
        let site = Site::empty();
        let arguments = ["client", "install", "--target", target, "--url", URL];
        Site::run(site.admin_program().args(arguments).env(variable, site.path("elsewhere"))).ok();
        assert_eq!(site.tree(""), [format!("elsewhere/{file}")]);
    }
}
