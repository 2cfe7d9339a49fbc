//! Two programs that do only what no API and no consumer can avoid. They take Snuba's flags and variables, so the
//! benchmark starts and measures them like any other contender.

mod forward;
mod read;

use std::env;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    match env::args().nth(1).as_deref() {
        Some("api") => {
            let clickhouse = format!("{}:{}", variable("CLICKHOUSE_HOST")?, variable("CLICKHOUSE_HTTP_PORT")?);
            Ok(forward::serve(&flag("--bind")?, &clickhouse)?)
        }
        Some("consumer") => {
            Ok(read::consume(&variable("DEFAULT_BROKERS")?, &flag("--consumer-group")?, &flag("--raw-events-topic")?)?)
        }
        _ => Err("the first argument must be `api` or `consumer`".into()),
    }
}

/// Flags that are not asked for concern work that is not done here.
fn flag(name: &str) -> Result<String> {
    env::args().skip_while(|argument| argument != name).nth(1).ok_or_else(|| format!("{name} needs a value").into())
}

fn variable(name: &str) -> Result<String> {
    env::var(name).map_err(|error| format!("{name}: {error}").into())
}
