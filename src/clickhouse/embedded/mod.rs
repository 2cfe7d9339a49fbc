//! Real ClickHouse in a child process, from the library that chDB builds.
//!
//! The child is this program again. It reads a pipe that only the parent holds, and shuts down
//! cleanly when that closes, so it ends with its parent however the parent ends.

mod access;
mod child;
mod config;
mod library;

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use tokio::time::sleep;
use tracing::warn;

pub(crate) use self::access::{ServerChoice, running_on, share_login};
pub(crate) use self::child::{COMMAND, run_child};
use super::{Connection, Login};
use crate::runtime;

/// How long the previous server of a data folder may take to finish shutting down.
const HANDOVER: Duration = Duration::from_secs(6);
const LOG_FILE: &str = "clickhouse.log";
const LOCK_FILE: &str = "lock";

/// A running server. Dropping it stops the server, and waits until it has.
pub(crate) struct Embedded {
    child: Child,
    folder: PathBuf,
    zone: String,
    pub(crate) connection: Connection,
}

impl Embedded {
    /// Listens on loopback, for `login` alone. Port 0 picks a free one.
    pub(crate) async fn start(folder: &Path, port: u16, login: Login, zone: &str) -> Result<Self> {
        config::check_login(&login)?;
        let library = runtime::blocking(library::find_or_fetch).await?;
        let folder = path::absolute(folder)?;
        let lock = lock(&folder).await.with_context(|| format!("cannot use the data folder {}", folder.display()))?;
        let port_file = folder.join(config::PORT_FILE);
        File::create(&port_file)?;

        let child = Command::new(std::env::current_exe()?)
            .arg(COMMAND)
            .arg(path::absolute(library)?)
            .args(config::write(&folder, port, &login)?)
            .current_dir(&folder)
            // ClickHouse ignores the zone in its configuration file.
            .env("TZ", zone)
            .stdin(Stdio::piped())
            // It prints nothing there. The file's lock lasts until the child has closed it too.
            .stdout(lock)
            .stderr(File::create(folder.join(LOG_FILE))?)
            .spawn()
            .context("cannot start the embedded ClickHouse")?;
        let mut server = Self { child, folder, zone: zone.to_owned(), connection: Connection::loopback(port, login) };
        loop {
            if let Some(port) = fs::read_to_string(&port_file)?.strip_suffix('\n') {
                server.connection.port = port.parse()?;
                return Ok(server);
            }
            server.check()?;
            sleep(Duration::from_millis(5)).await;
        }
    }

    /// Returns only if the server stops without being asked to. It is started again if it has aborted,
    /// as the library does whenever a client hangs up in the middle of its headers.
    pub(crate) async fn failure(&mut self) -> anyhow::Error {
        loop {
            if let Err(error) = self.check() {
                if !self.child.wait().is_ok_and(|status| status.signal() == Some(libc::SIGABRT)) {
                    return error;
                }
                warn!("starting it again, since {error}");
                match Self::start(&self.folder, self.connection.port, self.connection.login.clone(), &self.zone).await {
                    Ok(server) => *self = server,
                    Err(error) => return error,
                }
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// The server waits for its idle connections. Unlike dropping it, this lets those of clients that are gone close.
    pub(crate) async fn stop(mut self) {
        drop(self.child.stdin.take());
        while matches!(self.child.try_wait(), Ok(None)) {
            sleep(Duration::from_millis(5)).await;
        }
    }

    fn check(&mut self) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        let log = fs::read_to_string(self.folder.join(LOG_FILE)).unwrap_or_default();
        Err(anyhow!("the embedded ClickHouse stopped ({status})\n{}", log[..log.floor_char_boundary(2000)].trim_end()))
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        // This closes the pipe first.
        let _ = self.child.wait();
    }
}

/// Makes the folder, for its owner alone, and claims it.
async fn lock(folder: &Path) -> Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let (file, started) = (File::create(folder.join(LOCK_FILE))?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(fs::TryLockError::Error(error)) => return Err(error.into()),
            Err(_) if started.elapsed() > HANDOVER => bail!("another Nitrox is using it"),
            Err(_) => sleep(Duration::from_millis(20)).await,
        }
    }
}
