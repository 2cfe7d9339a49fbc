//! How another command reaches the server that runs on a data folder.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::LOCK_FILE;
use super::config::PORT_FILE;
use crate::clickhouse::{Connection, Login};

/// Holds `user:password`, if the server's login was made up for it. A user's own is never written down.
const LOGIN_FILE: &str = "login";

pub(crate) fn share_login(folder: &Path, made_up: Option<&Login>) -> Result<()> {
    let mut file =
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(folder.join(LOGIN_FILE))?;
    Ok(made_up.map_or(Ok(()), |Login { user, password }| write!(file, "{user}:{password}"))?)
}

/// The configured server, or an embedded one.
#[derive(clap::Args)]
pub(crate) struct ServerChoice {
    /// Use the embedded ClickHouse that is running on this folder, such as `dev`'s .nitrox
    #[arg(long, global = true)]
    data_dir: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

impl ServerChoice {
    pub(crate) fn connection(&self) -> Result<Connection> {
        let embedded = |folder| running_on(folder, &self.connection.login);
        self.data_dir.as_deref().map_or_else(|| Ok(self.connection.clone()), embedded)
    }
}

/// The server that is running on `folder`. `given` is its login, unless that was made up.
pub(crate) fn running_on(folder: &Path, given: &Login) -> Result<Connection> {
    // Once the server has stopped, its port may be anyone's.
    let is_running = File::open(folder.join(LOCK_FILE)).is_ok_and(|lock| lock.try_lock_shared().is_err());
    let read = |name| fs::read_to_string(folder.join(name)).unwrap_or_default();
    let port = read(PORT_FILE).trim_end().parse().ok().filter(|_| is_running);
    let port = port.with_context(|| format!("no `nitrox dev` is running on {}", folder.display()))?;
    let login = match read(LOGIN_FILE).split_once(':') {
        Some((user, password)) => Login { user: user.to_owned(), password: password.to_owned() },
        None => given.clone(),
    };
    Ok(Connection::loopback(port, login))
}
