//! Another program's server, on loopback.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

use super::eventually;

/// It leads a process group of its own, which ends when this is dropped.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

/// A free port below those that the system hands out, so that it is still free when its server restarts.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(10_000..20_000))
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

/// Writes a self-signed `cert.pem` for `host` into `dir`, and its `key.pem`.
pub fn make_certificate(dir: &Path, host: &str) {
    let made = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
    std::fs::write(dir.join("cert.pem"), made.cert.pem()).unwrap();
    ymem_config::write_private(&dir.join("key.pem"), &made.signing_key.serialize_pem(), dir).unwrap();
}

impl Daemon {
    /// Returns when it listens at `address`.
    pub fn start(command: &mut Command, log: &Path, address: (&str, u16)) -> Self {
        let output = File::options().create(true).append(true).open(log).unwrap();
        // Samba serves a socket on its input, and ends with any pipe there.
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output).process_group(0);
        let mut daemon = Self { child: command.spawn().unwrap(), log: log.to_owned() };
        eventually("the server listens", || {
            assert_eq!(daemon.child.try_wait().unwrap(), None, "{command:?} has ended");
            TcpStream::connect(address).is_ok()
        });
        daemon
    }

    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.child), signal);
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!(
                "--- {} ---\n{:.3000}",
                self.log.display(),
                std::fs::read_to_string(&self.log).unwrap_or_default()
            );
        }
    }
}
