//! Large requests are parsed in turn, since a tree can take a hundred times the memory of its text.

use tokio::sync::Semaphore;

use crate::runtime;

/// Smaller requests take less time than it would to hand them to another thread and back.
const LARGE: usize = 64 << 10;
const HUGE: usize = 512 << 10;
/// One line for large requests and one for huge ones, so that those hold up only each other.
static TURNS: [Semaphore; 2] = [const { Semaphore::const_new(1) }; 2];

/// Runs `work`, which costs as much as parsing a large request.
pub(crate) async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    parse(LARGE, work).await
}

/// Runs `work`, which parses a request of `bytes`.
pub(crate) async fn parse<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if bytes < LARGE {
        return work();
    }
    let turn = TURNS[usize::from(bytes >= HUGE)].acquire().await;
    // The work goes on if its client leaves, so it is the work that holds the turn.
    runtime::blocking(move || (work(), drop(turn)).0).await
}
