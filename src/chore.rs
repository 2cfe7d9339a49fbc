//! Work on ClickHouse that is done over and over, and can be dropped at any point.

use std::time::Duration;

use tracing::{info, warn};

use crate::clickhouse::Error;
use crate::runtime::Stop;

const LONGEST_RETRY: Duration = Duration::from_secs(5);

/// Runs `step` with a `pause` between runs, until `stop`. A run of failures is logged once.
pub(crate) async fn repeat<F>(doing: &str, pause: Duration, stop: &Stop, step: impl Fn() -> F)
where
    F: Future<Output = Result<(), Error>>,
{
    let forever = async {
        let mut is_failing = false;
        loop {
            let outcome = step().await;
            match &outcome {
                Err(error) if !is_failing => warn!("{doing} failed, and will be tried until it works: {error}"),
                Ok(()) if is_failing => info!("{doing} works again"),
                _ => {}
            }
            is_failing = outcome.is_err();
            tokio::time::sleep(if is_failing { pause.min(LONGEST_RETRY) } else { pause }).await;
        }
    };
    tokio::select! {
        () = stop.requested() => {}
        () = forever => {}
    }
}
