//! TLS, proxies, slow clients, a reverse proxy, and a client on another host.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::harness::{Server, Site, eventually};

/// Writes `cert.pem` and `key.pem`, and the authority that signed them as `authority`.
fn certify(site: &Site, host: &str, authority: &str) {
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, authority);
    params.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
    let issuer = rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let (key, mut params) =
        (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::new([host.to_owned()]).unwrap());
    params.use_authority_key_identifier_extension = true;
    site.write(authority, issuer.pem());
    site.write(".ymem/cert.pem", params.signed_by(&key, &issuer).unwrap().pem());
    site.write(".ymem/key.pem", key.serialize_pem());
}

/// A search by a client that trusts only this authority.
fn search(site: &Site, url: &str, authority: &str, token: &str) -> Command {
    let mut command = site.program();
    command
        .env("SSL_CERT_FILE", site.path(authority))
        .env("YMEM_TOKEN", token)
        .args(["search", "walrus", "--url", url]);
    command
}

const TLS: &str = r#"{"cert": "cert.pem", "key": "key.pem"}"#;

#[test]
#[cfg(target_os = "linux")]
fn tls_serves_and_takes_a_renewed_certificate() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    site.admin(&["config", "set", "tls", TLS]).fails_with(&["tls.cert", "cert.pem"]);
    certify(&site, "127.0.0.1", "old.pem");
    let old_key = site.read(".ymem/key.pem");
    site.admin(&["config", "set", "tls", TLS]).ok();
    let server = site.start(&[]);
    site.admin(&["reindex", "--wait"]).ok();
    assert!(server.url.starts_with("https://"));
    let trusting = |authority: &str| Site::run(&mut search(&site, &server.url, authority, ""));
    trusting("old.pem").ok();
    let without_tls = server.url.replace("https", "http");
    Site::run(&mut search(&site, &without_tls, "old.pem", "")).fails_with(&["cannot reach a server"]);
    certify(&site, "127.0.0.1", "new.pem");
    trusting("new.pem").ok();
    trusting("old.pem").fails_with(&["certificate"]);
    site.write(".ymem/key.pem", old_key);
    trusting("new.pem").ok();
    site.admin(&["restart"]).fails_with(&["tls.key", "left as it is"]);
}

/// Makes `cert.pem` and `key.pem` with `openssl req -x509` and these options.
fn self_sign(site: &Site, options: &str) {
    let line =
        format!("req -x509 -newkey rsa:2048 -nodes -keyout .ymem/key.pem -out .ymem/cert.pem -subj /CN=nas {options}");
    Site::run(site.command("openssl").args(line.split_whitespace())).ok();
}

#[test]
fn urls_have_a_name_that_the_certificate_covers() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    site.configure(json!({ "tls": { "cert": "cert.pem", "key": "key.pem" } }));
    for name in ["ymem.example.test", "192.0.2.7", "localhost"] {
        certify(&site, name, "ca.pem");
        let server = site.start(&[]);
        assert!(server.url.starts_with(&format!("https://{name}:")), "{}", server.url);
        let entry = site.admin(&["client", "install", "--target", "manual"]).ok().json();
        assert_eq!(entry["mcpServers"]["ymem"]["url"], format!("{}/mcp?format=text", server.url));
    }
}

#[test]
#[ignore = "needs openssl and curl"]
fn a_certificate_that_will_not_work_is_named_with_what_to_do() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    site.configure(json!({ "tls": { "cert": "cert.pem", "key": "key.pem" } }));
    let names = "-addext subjectAltName=DNS:localhost,DNS:ymem.example.test";
    self_sign(&site, names);
    let server = site.start(&[]);
    site.admin(&["reindex", "--wait"]).ok();
    let trusting = |file: &str| Site::run(&mut search(&site, &server.url, file, ""));
    trusting(".ymem/cert.pem").fails_with(&["marked as an authority's", "CA:FALSE"]);
    assert!(site.admin(&["doctor"]).stdout.contains("PROBLEM  certificate"));
    assert!(site.read("server.log").contains("CA:TRUE"));

    site.write("other.pem", site.read(".ymem/cert.pem"));
    self_sign(&site, &format!("{names} -addext basicConstraints=critical,CA:FALSE -subj /CN=new"));
    trusting("other.pem").fails_with(&["self-signed", "SSL_CERT_FILE"]);
    trusting(".ymem/cert.pem").ok();
    assert!(site.admin(&["doctor"]).stdout.contains("NODE_EXTRA_CA_CERTS"));
    let named = format!("ymem.example.test:{}", server.url.rsplit(':').next().unwrap());
    let curl = format!("--fail --noproxy * --cacert .ymem/cert.pem --resolve {named}:127.0.0.1 https://{named}/health");
    Site::run(site.command("curl").args(curl.split(' '))).ok();
    server.stop();

    site.write(".ymem/cert.pem", include_str!("fixtures/version-1-certificate.pem"));
    site.ymem(&["serve"]).fails_with(&["tls.cert", "version 1", "subjectAltName"]);
}

/// What a proxy on loopback is first sent by a search at `url`, with `{}` in the variables standing for its address.
/// Every URL names this machine, by an address that ymem does not take for loopback, so no request can leave it.
fn sent_to_proxy(url: &str, variables: &[(&str, &str)]) -> Option<Vec<u8>> {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = proxy.local_addr().unwrap().to_string();
    let site = Site::empty();
    let mut command = site.program();
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    command.envs(variables.iter().map(|(name, value)| (name, value.replace("{}", &address))));
    let mut search = Ending(command.args(["search", "walrus", "--url", url]).stderr(Stdio::null()).spawn().unwrap());
    proxy.set_nonblocking(true).unwrap();
    let mut sent = None;
    eventually("the search connects or ends", || {
        sent = proxy.accept().ok().map(|(mut stream, _)| {
            let mut start = vec![0; 1];
            stream.set_nonblocking(false).and_then(|()| stream.read_exact(&mut start)).unwrap();
            start
        });
        sent.is_some() || search.0.try_wait().unwrap().is_some()
    });
    sent
}

#[test]
#[cfg(target_os = "linux")]
fn each_proxy_variable_counts_for_its_own_scheme() {
    const CONNECT: Option<&[u8]> = Some(b"C");
    const SOCKS_5: Option<&[u8]> = Some(&[5]);
    let target = crate::harness::mock(|_, _| ("404 No".to_owned(), Vec::new())).replace("127.0.0.1", "0.0.0.0");
    let secure = target.replace("http:", "https:");
    for (url, variables, expected) in [
        (&target, &[("https_proxy", "http://{}")][..], None),
        (&target, &[("http_proxy", "http://{}")], CONNECT),
        (&secure, &[("HTTPS_PROXY", "{}")], CONNECT),
        (&secure, &[("all_proxy", "socks5://{}")], SOCKS_5),
        (&secure, &[("all_proxy", "socks5h://{}"), ("https_proxy", "http://{}")], CONNECT),
        (&target, &[("all_proxy", "socks5://{}"), ("no_proxy", "example.test, 0.0.0.0/8")], None),
        (&target.replace("0.0.0.0", "127.0.0.1"), &[("all_proxy", "http://{}")], None),
    ] {
        assert_eq!(sent_to_proxy(url, variables).as_deref(), expected, "{url} {variables:?}");
    }
}

#[test]
fn a_client_that_is_silent_slow_or_deaf_is_cut_off() {
    let site = Site::with(&[("n/a.md", &"walrus ".repeat(140_000))]);
    let server = site.configure(json!({ "client_timeout": 1, "max_doc_chars": 1_000_000 })).serve();
    let connect = |server: &Server, sent: &str| {
        let mut stream = TcpStream::connect(server.url.split_once("//").unwrap().1).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(30)))
            .and_then(|()| stream.write_all(sent.as_bytes()))
            .unwrap();
        stream
    };
    let rest = |mut stream: TcpStream| {
        let mut bytes = Vec::new();
        assert!(
            stream
                .read_to_end(&mut bytes)
                .err()
                .is_none_or(|error| error.kind() == std::io::ErrorKind::ConnectionReset)
        );
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let mut deaf = connect(&server, &"GET /document?source=n&path=a HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(100));
    let [silent, head, body] =
        ["", "GET /health HTTP/1.1\r\nHo", "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"]
            .map(|sent| connect(&server, sent));
    assert!(!rest(silent).contains("200") && !rest(head).contains("200") && rest(body).starts_with("HTTP/1.1 408"));
    eventually("a client that does not read is dropped", || deaf.write_all(b"\r\n").is_err());
    server.stop();

    certify(&site, "127.0.0.1", "ca.pem");
    site.admin(&["config", "set", "tls", TLS]).ok();
    assert_eq!(rest(connect(&site.start(&[]), "")), "");
}

struct Ending(Child);

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs nginx"]
fn behind_the_documented_proxy_a_token_is_still_needed() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    certify(&site, "127.0.0.1", "ca.pem");
    let (token, port) = (site.token("alice"), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let url = format!("https://127.0.0.1:{port}");
    let server = site.configure(json!({ "auth": { "mode": "token" }, "public_url": url })).serve();
    let block = include_str!("../deploy/nginx.conf")
        .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
        .replace("/etc/ssl/ymem", site.path(".ymem").to_str().unwrap())
        .replace("http://127.0.0.1:7083", &server.url);
    site.write(
        "nginx.conf",
        format!("daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off;\n{block} }}"),
    );
    let _nginx = Ending(
        site.command("nginx").args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(site.path("")).spawn().unwrap(),
    );
    eventually("the proxy answers", || Site::run(&mut search(&site, &url, "ca.pem", &token)).code == 0);
    Site::run(&mut search(&site, &url, "ca.pem", "")).fails_with(&["token new"]);
    assert!(site.admin(&["audit", "--refused"]).stdout.contains("127.0.0.1  /search  unauthorized"));
}

/// Two network namespaces joined by a cable, and to nothing else.
struct Hosts([String; 2]);

impl Hosts {
    fn new() -> Self {
        let hosts = Self(["server", "client"].map(|role| format!("ymem-{role}-{}", std::process::id())));
        let ip = |line: String| drop(Site::run(Command::new("ip").args(line.split(' '))).ok());
        hosts.0.iter().for_each(|host| ip(format!("netns add {host}")));
        ip(format!("link add cable netns {} type veth peer name cable netns {}", hosts.0[0], hosts.0[1]));
        for (number, host) in (1..).zip(&hosts.0) {
            ip(format!("-n {host} address add 192.0.2.{number}/24 dev cable"));
            ip(format!("-n {host} link set cable up"));
        }
        hosts
    }

    fn command(&self, site: &Site, host: usize, program: &str) -> Command {
        let mut command = site.command("ip");
        command
            .args(["netns", "exec", &self.0[host], program])
            .env("SSL_CERT_FILE", site.path("ca.pem"))
            .env("no_proxy", "*")
            .env("NO_PROXY", "*");
        command
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        self.0.iter().for_each(|host| drop(Command::new("ip").args(["netns", "delete", host]).status()));
    }
}

#[test]
#[ignore = "needs root, iproute2 and the official SDKs"]
fn an_sdk_client_on_another_host_searches_and_saves_with_a_token_over_tls() {
    let (site, hosts, program) =
        (Site::with(&[("notes/travel.md", "差旅费用在月底前提交审批")]), Hosts::new(), env!("CARGO_BIN_EXE_ymem"));
    certify(&site, "192.0.2.1", "ca.pem");
    site.configure(json!({ "host": "0.0.0.0", "port": 7083 })).admin(&["config", "set", "tls", TLS]).ok();
    let _server = Server::start(hosts.command(&site, 0, program).arg("serve"), &site.path("server.log"));
    site.admin(&["reindex", "--wait"]).ok();
    let url = "https://192.0.2.1:7083/mcp";
    Site::run(hosts.command(&site, 1, program).args(["recent", "--url", url])).fails_with(&["token new"]);

    let mut client = hosts.command(&site, 1, "node");
    client.env("NODE_EXTRA_CA_CERTS", site.path("ca.pem")).env("YMEM_TOKEN", site.token("remote"));
    let output =
        Site::run(client.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/client.mjs"), url, program])).ok();
    let saves = site.admin(&["audit", "--action", "save"]).stdout;
    assert_eq!(
        (output.stdout.lines().count(), saves.matches("remote  192.0.2.2  save  ok").count()),
        (4, 4),
        "{saves}"
    );
}
