//! The child process: loads the library and hands it the process.
#![allow(unsafe_code, reason = "calls a C library")]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result};
use libloading::Library;

/// The hidden subcommand that runs [`run_child`].
pub(crate) const COMMAND: &str = "embedded-clickhouse";

type CommandLine = unsafe extern "C" fn(c_int, *const *const c_char) -> *mut c_void;

/// Returns when standard input closes, or at once if the server cannot start.
pub(crate) fn run_child(library: &Path, arguments: &[String]) -> Result<()> {
    let arguments = ["clickhouse"].into_iter().chain(arguments.iter().map(String::as_str));
    let arguments = arguments.map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    // SAFETY: ignoring a signal installs no code. The library is the pinned one or the user's own
    // choice, `chdb_query_cmdline` has this signature in `chdb.h`, and the strings outlive the call.
    unsafe {
        // Ctrl-C reaches the whole process group, and would kill the server before the parent had
        // stored its last batch.
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::signal(libc::SIGTERM, libc::SIG_IGN);
        let loaded = Library::new(library).with_context(|| format!("cannot load {}", library.display()))?;
        // Its threads may outlive the call, so it is never unloaded.
        let run = *Box::leak(Box::new(loaded)).get::<CommandLine>("chdb_query_cmdline")?;
        run(c_int::try_from(pointers.len())?, pointers.as_ptr());
    }
    Ok(())
}
