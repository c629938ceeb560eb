//! Real directories of accounts: OpenLDAP, and a Samba domain that also serves files. Both need root.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::daemon::{Daemon, free_port, make_certificate};
use super::site::Output;
use super::{PASSWORD, Site, eventually};

const BASE: &str = "dc=corp,dc=test";

/// Everyone's password is `PASSWORD`.
pub struct OpenLdap {
    port: u16,
    daemon: Option<Daemon>,
    state: tempfile::TempDir,
}

impl OpenLdap {
    pub fn start() -> Self {
        let mut ldap = Self { port: free_port(), daemon: None, state: tempfile::tempdir().unwrap() };
        let state = ldap.state.path().display();
        let schemas =
            ["core", "cosine", "nis"].map(|name| format!("include /etc/ldap/schema/{name}.schema\n")).concat();
        // `bind_anon_dn` lets a name with no password bind, as Active Directory does.
        let config = format!(
            "{schemas}allow bind_anon_dn\nmodulepath /usr/lib/ldap\nmoduleload back_mdb\n\
             TLSCertificateFile {state}/cert.pem\nTLSCertificateKeyFile {state}/key.pem\ndatabase mdb\ndbnosync\n\
             directory {state}\nsuffix {BASE}\nrootdn cn=svc,{BASE}\nrootpw {PASSWORD}\nsecurity tls=1\n"
        );
        fs::write(ldap.path("config"), config).unwrap();
        fs::write(ldap.path("password"), PASSWORD).unwrap();
        make_certificate(ldap.state.path(), "127.0.0.1");
        ldap.restart();
        ldap.change(&format!("dn: {BASE}\nobjectClass: domain\ndc: corp\n"));
        ldap
    }

    fn path(&self, name: &str) -> PathBuf {
        self.state.path().join(name)
    }

    fn url(&self) -> String {
        format!("ldap://127.0.0.1:{}", self.port)
    }

    pub fn restart(&mut self) {
        let mut command = Command::new("slapd");
        command.args(["-d", "0", "-h", &self.url(), "-f"]).arg(self.path("config"));
        self.daemon = Some(Daemon::start(&mut command, &self.path("log"), ("127.0.0.1", self.port)));
    }

    pub fn kill(&mut self) {
        self.daemon = None;
    }

    fn change(&self, ldif: &str) {
        let mut command = Command::new("ldapadd");
        command.env("LDAPTLS_REQCERT", "never").args(["-xZZ", "-H", &self.url(), "-D", &format!("cn=svc,{BASE}")]);
        Site::run_with_input(command.args(["-w", PASSWORD]), ldif).ok();
    }

    /// Its own group has the same number.
    pub fn add_user(&self, name: &str, uid: u32) {
        self.change(&format!(
            "dn: uid={name},{BASE}\nobjectClass: account\nobjectClass: posixAccount\ncn: {name}\nuid: {name}\n\
             uidNumber: {uid}\ngidNumber: {uid}\nhomeDirectory: /\nuserPassword: {PASSWORD}\n"
        ));
    }

    pub fn remove_user(&self, name: &str) {
        self.change(&format!("dn: uid={name},{BASE}\nchangetype: delete\n"));
    }

    pub fn add_group(&self, name: &str, gid: u32, users: &[&str]) {
        let members: String = users.iter().map(|user| format!("memberUid: {user}\n")).collect();
        self.change(&format!("dn: cn={name},{BASE}\nobjectClass: posixGroup\ncn: {name}\ngidNumber: {gid}\n{members}"));
    }

    pub fn add_group_around(&self, name: &str, inner: &str) {
        self.change(&format!(
            "dn: cn={name},{BASE}\nobjectClass: groupOfNames\ncn: {name}\nmember: cn={inner},{BASE}\n"
        ));
    }

    /// The config's `auth.ldap`.
    pub fn settings(&self) -> Value {
        json!({
            "url": self.url(), "base": BASE, "bind_dn": format!("cn=svc,{BASE}"),
            "password_file": self.path("password"), "ca_file": self.path("cert.pem"),
        })
    }
}

/// The domain CORP, with the user `svc`. It needs the usual ports, so it has a loopback address of its own.
pub struct Domain {
    address: String,
    daemon: Option<Daemon>,
    state: tempfile::TempDir,
}

impl Domain {
    /// `shares` are sections for Samba's config.
    pub fn start(shares: &str) -> Self {
        let address = format!("127.{}.{}.2", fastrand::u8(1..255), fastrand::u8(..));
        let mut domain = Self { address, daemon: None, state: tempfile::tempdir().unwrap() };
        let (state, address) = (domain.state.path().display(), &domain.address);
        fs::write(domain.path("empty"), "").unwrap();
        fs::write(domain.path("password"), PASSWORD).unwrap();
        make_certificate(domain.state.path(), address);
        let options = format!(
            "interfaces={address}/8;bind interfaces only=yes;server services=s3fs rpc ldap kdc winbindd;\
             pid directory={state};ncalrpc dir={state}/rpc;\
             log file={state}/log;tls certfile={state}/cert.pem;tls keyfile={state}/key.pem;tls cafile={state}/cert.pem;\
             multicast dns register=no;load printers=no;disable spoolss=yes;disable netbios=yes"
        );
        let line = format!(
            "domain provision --configfile={state}/empty --targetdir={state} --realm=CORP.TEST --domain=CORP \
             --host-name=dc --host-ip={address} --dns-backend=NONE --adminpass={PASSWORD}"
        );
        let options = options.split(';').map(|option| format!("--option={option}"));
        Site::run(Command::new("samba-tool").args(line.split(' ')).args(options)).ok();
        let config = fs::read_to_string(domain.path("etc/smb.conf")).unwrap();
        fs::write(domain.path("etc/smb.conf"), config + shares).unwrap();
        domain.admin(&format!("user create svc {PASSWORD}"));
        // Its parts meet at a fixed path, so it gets that folder to itself.
        let start = "mkdir -p /run/samba && mount -t tmpfs none /run/samba && \
                     exec samba --foreground --no-process-group --model=single --configfile \"$0\"";
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", start]).arg(domain.path("etc/smb.conf"));
        domain.daemon = Some(Daemon::start(&mut command, &domain.path("log"), (&domain.address, 636)));
        eventually("the domain serves files", || domain.smbclient("Administrator", "sysvol", "ls").code == 0);
        domain
    }

    fn path(&self, name: &str) -> PathBuf {
        self.state.path().join(name)
    }

    /// One of Samba's programs, with this domain's config.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("--configfile").arg(self.path("etc/smb.conf"));
        command
    }

    /// Runs `samba-tool`, and returns what it prints.
    pub fn admin(&self, line: &str) -> String {
        let mut command = Command::new("samba-tool");
        Site::run(command.args(line.split(' ')).arg("--configfile").arg(self.path("etc/smb.conf"))).ok().stdout
    }

    /// `kind` is `user` or `group`.
    pub fn sid(&self, kind: &str, name: &str) -> String {
        let shown = self.admin(&format!("{kind} show {name} --attributes=objectSid"));
        shown.split_whitespace().last().unwrap().to_owned()
    }

    fn client(&self, program: &str, user: &str, share: &str) -> Command {
        let mut command = self.tool(program);
        command.args([
            "--use-kerberos=off",
            "-U",
            &format!("CORP\\{user}%{PASSWORD}"),
            &format!("//{}/{share}", self.address),
        ]);
        command
    }

    /// Runs commands, one a line, as this user.
    pub fn smbclient(&self, user: &str, share: &str, commands: &str) -> Output {
        Site::run_with_input(&mut self.client("smbclient", user, share), &format!("{commands}\n"))
    }

    /// Sets a path's owner and access list, as Windows would.
    pub fn set_list(&self, share: &str, path: &str, sddl: &str) {
        Site::run(self.client("smbcacls", "Administrator", share).args([path, "--sddl", "--set", sddl])).ok();
    }

    pub fn settings(&self) -> Value {
        json!({
            "url": format!("ldaps://{}", self.address), "base": BASE, "bind_dn": "svc@corp.test",
            "password_file": self.path("password"), "ca_file": self.path("cert.pem"),
        })
    }

    /// A source that mirrors a share's permissions, named after it.
    pub fn source(&self, share: &str) -> Value {
        json!({
            "name": share, "url": format!("smb://{}/{share}", self.address), "user": "CORP\\svc",
            "password_file": self.path("password"), "permissions": "mirror",
        })
    }
}

/// Lets other users pass through a site's home to `dir`.
pub fn open_up(dir: &Path) {
    fs::set_permissions(dir, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}
