//! A folder served by real Samba or by Apache's WebDAV. Both need root.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Site;
use super::daemon::{Daemon, free_port, make_certificate};

pub const PASSWORD: &str = "Tr0ub4dor-口令";

/// How ymem reaches a source.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Via {
    Folder,
    Smb,
    Dav,
}

/// The share is called `export`, and its user is `root`.
pub struct FileServer {
    via: Via,
    pub port: u16,
    daemon: Option<Daemon>,
    state: tempfile::TempDir,
}

impl FileServer {
    /// `settings` are more lines for Samba's `[global]` section.
    pub fn start(via: Via, export: &Path, settings: &str) -> Self {
        let mut server = Self { via, port: free_port(), daemon: None, state: tempfile::tempdir().unwrap() };
        fs::write(server.path("password"), format!("{PASSWORD}\n")).unwrap();
        if via == Via::Smb {
            server.set_up_samba(export, settings)
        } else {
            server.set_up_apache(export)
        }
        server.restart();
        server
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.state.path().join(name)
    }

    fn set_up_samba(&self, export: &Path, settings: &str) {
        let (state, port, export) = (self.state.path().display(), self.port, export.display());
        let config = format!(
            "[global]\nserver role = standalone server\nnetbios name = NAS\ninterfaces = 127.0.0.1\n\
             bind interfaces only = yes\nsmb ports = {port}\ndisable netbios = yes\nmulticast dns register = no\n\
             load printers = no\ndisable spoolss = yes\nusershare path =\nprivate dir = {state}\n\
             lock directory = {state}/lock\nstate directory = {state}/state\ncache directory = {state}/cache\n\
             pid directory = {state}/run\nncalrpc dir = {state}/rpc\nlog file = {state}/log\n{settings}\n\
             [export]\npath = {export}\nread only = no\n"
        );
        fs::write(self.path("config"), config).unwrap();
        let mut create = self.samba_tool("pdbedit");
        create.args(["--create", "--password-from-stdin", "--user=root"]);
        Site::run_with_input(&mut create, &format!("{PASSWORD}\n{PASSWORD}\n")).ok();
    }

    /// One of Samba's programs, with this server's config.
    pub fn samba_tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("--configfile").arg(self.path("config"));
        command
    }

    fn set_up_apache(&self, export: &Path) {
        let (state, port, export) = (self.state.path().display(), self.port, export.display());
        let modules = "mpm_event alias auth_basic authn_core authn_file authz_core authz_user dav dav_fs ssl";
        let load = |name| format!("LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n");
        let modules: String = modules.split(' ').map(load).collect();
        let config = format!(
            "{modules}ServerName nas\nServerRoot {state}\nListen 127.0.0.1:{port}\nPidFile pid\nErrorLog log\n\
             DavLockDB locks\nSSLEngine on\nSSLCertificateFile cert.pem\nSSLCertificateKeyFile key.pem\n\
             Alias /export {export}\n<Directory {export}>\nDav On\nAuthType Basic\nAuthName nas\n\
             AuthUserFile users\nRequire valid-user\n</Directory>\n"
        );
        fs::write(self.path("config"), config).unwrap();
        make_certificate(self.state.path(), "127.0.0.1");
        let hash = Site::run_with_input(Command::new("openssl").args(["passwd", "-apr1", "-stdin"]), PASSWORD).ok();
        fs::write(self.path("users"), format!("root:{}", hash.stdout)).unwrap();
    }

    pub fn restart(&mut self) {
        self.kill();
        let mut command;
        if self.via == Via::Smb {
            let _ = fs::remove_file(self.path("run/smbd.pid"));
            command = self.samba_tool("smbd");
            command.args(["--foreground", "--no-process-group"]);
        } else {
            let _ = fs::remove_file(self.path("pid"));
            // Apache refuses to run as root, so it gets a namespace in which root is called otherwise.
            command = Command::new("unshare");
            command
                .args(["--map-user=65534", "--map-group=65534", "apache2", "-DFOREGROUND", "-f"])
                .arg(self.path("config"));
        }
        self.daemon = Some(Daemon::start(&mut command, &self.path("log"), ("127.0.0.1", self.port)));
    }

    pub fn kill(&mut self) {
        self.daemon = None;
    }

    pub fn signal(&self, signal: Signal) {
        self.daemon.as_ref().unwrap().signal(signal);
    }

    pub fn url(&self, folder: &str) -> String {
        format!("{}://127.0.0.1:{}/export/{folder}", if self.via == Via::Smb { "smb" } else { "davs" }, self.port)
    }

    /// A source for a folder of the share, named after it.
    pub fn source(&self, name: &str) -> Value {
        let mut source =
            json!({ "name": name, "url": self.url(name), "user": "root", "password_file": self.path("password") });
        if self.via == Via::Dav {
            source["ca_file"] = json!(self.path("cert.pem"));
        }
        source
    }
}

/// Makes each of these functions of a [`Via`] a test on a folder, over SMB and over WebDAV.
macro_rules! on_every_backend {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use crate::harness::Via;

            #[test]
            fn in_a_folder() {
                super::$name(Via::Folder);
            }

            #[test]
            #[ignore = "needs root and Samba"]
            fn over_smb() {
                super::$name(Via::Smb);
            }

            #[test]
            #[ignore = "needs root and Apache"]
            fn over_webdav() {
                super::$name(Via::Dav);
            }
        }
    )*};
}
pub(crate) use on_every_backend;
