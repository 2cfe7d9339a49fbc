//! A child process that ends with its test.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, thread};

use tempfile::TempDir;

use crate::{PATIENCE, poll};

/// Variables that would point a test at the developer's own servers, or change what it sees.
const NOT_INHERITED: &[&str] = &[
    "CLICKHOUSE_",
    "DEFAULT_BROKERS",
    "KAFKA_",
    "LOG_LEVEL",
    "NITROX_",
    "RECORD_QUERIES",
    "REDIS_",
    "SENTRY_",
    "SNUBA_",
];
/// Names the copy of ClickHouse that a machine without npm has.
const INHERITED: &str = "NITROX_LIBCHDB";

/// The first start on a machine downloads ClickHouse.
const STARTING: Duration = Duration::from_secs(900);

/// Cleans up where no destructor runs: after a `static`, or a test binary that was killed. Its
/// `read` returns when that binary's end of the pipe closes.
const WATCHDOG: &str = r#"
trap '' INT
read -r _
kill "$1"
for _ in $(seq 50); do kill -0 "$1" && sleep 0.1; done
rm -rf "$2"
"#;

/// A command that has not started yet.
#[must_use]
pub struct Launch(Command);

impl Launch {
    pub(crate) fn new(program: &str) -> Self {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if name != INHERITED && NOT_INHERITED.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        Self(command)
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Starts it in a temporary folder of its own, where relative paths then lead.
    pub fn start(mut self) -> Process {
        let folder = tempfile::Builder::new().prefix("nitrox-test-").tempdir().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        let command = self.0.current_dir(&folder).stdin(Stdio::null()).stdout(file("stdout")).stderr(file("stderr"));
        let child = command.spawn().unwrap();
        let watchdog = (Command::new("sh").args(["-c", WATCHDOG, "watchdog", &child.id().to_string()]))
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Process { child, watchdog, folder }
    }

    /// Waits until it ends by itself.
    #[track_caller]
    pub fn run(self) -> Ended {
        self.start().wait()
    }

    /// Runs a command that must succeed, and returns what it prints.
    #[track_caller]
    pub fn output(self) -> String {
        self.run().succeeded()
    }
}

/// Dropping it stops the process, and waits until it has ended.
pub struct Process {
    child: Child,
    watchdog: Child,
    folder: TempDir,
}

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// Checks that it did, and returns what it printed.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert!(self.status.success(), "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.status().is_some()
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn log(&self) -> String {
        self.read("stderr")
    }

    /// Waits for a line of the log that has `text`, and returns the rest of that line.
    #[track_caller]
    pub fn logged(&mut self, text: &str) -> String {
        self.logged_within(PATIENCE, text)
    }

    /// The same for a process that is shared, without noticing if it ends.
    #[track_caller]
    pub fn has_logged(&self, text: &str) {
        poll(&format!("the log says {text:?}"), PATIENCE, || self.log().contains(text).then_some(()));
    }

    /// `name` is as `kill` takes it, such as `STOP`.
    #[track_caller]
    pub fn signal(&mut self, name: &str) {
        assert_eq!(self.status(), None, "the process has ended");
        signal(self.child.id(), name);
    }

    /// Asks it to stop, as a service manager would, and waits.
    #[track_caller]
    pub fn stop(&mut self) -> Ended {
        self.terminate();
        self.wait()
    }

    /// `kill -9`
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.wait();
    }

    #[track_caller]
    pub fn wait(&mut self) -> Ended {
        let status = poll("the process ends", PATIENCE, || self.status());
        Ended { status, stdout: self.stdout(), stderr: self.log() }
    }

    /// The URL that follows `text` in the log, once the server has started.
    #[track_caller]
    pub fn url_after(&mut self, text: &str) -> String {
        self.logged_within(STARTING, text).split([',', ' ']).next().unwrap().to_owned()
    }

    #[track_caller]
    fn logged_within(&mut self, patience: Duration, text: &str) -> String {
        poll(&format!("the log says {text:?}"), patience, || {
            let (status, log) = (self.status(), self.log());
            let rest = log.split_once(text).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(rest.is_some() || status.is_none(), "the process ended without logging {text:?}:\n{log}");
            rest.map(|(line, _)| line.to_owned())
        })
    }

    fn status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().unwrap()?;
        // From here on the id may be another process's.
        let _ = self.watchdog.kill();
        Some(status)
    }

    fn terminate(&mut self) {
        if self.status().is_none() {
            signal(self.child.id(), "TERM");
        }
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join(name)).unwrap_or_default()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- the log of process {}\n{}", self.child.id(), self.log());
        }
        // Given the time, it first waits for its embedded ClickHouse, whose folder is about to go.
        self.terminate();
        for _ in 0..2000 {
            if self.status().is_some() {
                break;
            }
            thread::sleep(Duration::from_millis(5));
        }
        for process in [&mut self.child, &mut self.watchdog] {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

pub fn signal(process: u32, name: &str) {
    let _ = Command::new("sh").args(["-c", &format!("kill -s {name} {process}")]).status();
}
