//! The local socket: a Unix socket in a private folder, or a named pipe on Windows.

#[cfg(unix)]
pub use self::unix::{Listener, connect};
#[cfg(windows)]
pub use self::windows::{Listener, connect};

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::fs::PermissionsExt;
    use std::path::{Path, PathBuf};

    use tokio::net::{UnixListener, UnixStream};

    /// Systems limit a socket's path to about this many bytes. If the path would be longer, the socket goes in /tmp.
    const MAX_PATH_BYTES: usize = 100;

    pub struct Listener {
        pub address: PathBuf,
        socket: UnixListener,
        _short_dir: Option<tempfile::TempDir>,
    }

    impl Listener {
        /// Creates the socket. The caller owns `data_dir`, so any existing socket there is stale and is removed.
        pub fn bind(data_dir: &Path) -> io::Result<Self> {
            let private = || {
                tempfile::Builder::new()
                    .prefix("ymem-")
                    .permissions(PermissionsExt::from_mode(0o700))
                    .tempdir_in("/tmp")
            };
            let short_dir = (data_dir.join("socket").as_os_str().len() > MAX_PATH_BYTES).then(private).transpose()?;
            let address = short_dir.as_ref().map_or(data_dir, |dir| dir.path()).join("socket");
            let _ = std::fs::remove_file(&address);
            let socket = UnixListener::bind(&address)?;
            std::fs::set_permissions(&address, PermissionsExt::from_mode(0o600))?;
            Ok(Self { address, socket, _short_dir: short_dir })
        }

        pub async fn accept(&mut self) -> io::Result<UnixStream> {
            Ok(self.socket.accept().await?.0)
        }
    }

    impl Drop for Listener {
        fn drop(&mut self) {
            let _ = std::fs::remove_file(&self.address);
        }
    }

    pub async fn connect(address: &Path) -> io::Result<UnixStream> {
        UnixStream::connect(address).await
    }
}

#[cfg(windows)]
mod windows {
    use std::hash::{BuildHasher, RandomState};
    use std::io;
    use std::path::{Path, PathBuf};
    use std::time::{Duration, Instant};

    use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions};

    /// A pipe has no queue: from one client's connection until the server has accepted it, others get this error.
    const ERROR_PIPE_BUSY: i32 = 231;
    const BUSY_TIMEOUT: Duration = Duration::from_secs(20);

    /// By default only a pipe's creator and administrators may write to it, and remote clients are refused.
    pub struct Listener {
        pub address: PathBuf,
        next: NamedPipeServer,
    }

    impl Listener {
        pub fn bind(data_dir: &Path) -> io::Result<Self> {
            let address = PathBuf::from(format!(r"\\.\pipe\ymem-{:016x}", RandomState::new().hash_one(data_dir)));
            Ok(Self { next: ServerOptions::new().first_pipe_instance(true).create(&address)?, address })
        }

        pub async fn accept(&mut self) -> io::Result<NamedPipeServer> {
            self.next.connect().await?;
            Ok(std::mem::replace(&mut self.next, ServerOptions::new().create(&self.address)?))
        }
    }

    pub async fn connect(address: &Path) -> io::Result<NamedPipeClient> {
        let deadline = Instant::now() + BUSY_TIMEOUT;
        loop {
            match ClientOptions::new().open(address) {
                Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) && Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
                opened => return opened,
            }
        }
    }
}
