//! SIGINT and SIGTERM as a request to stop.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// What shells report for a process that SIGINT ended.
const EXIT_INTERRUPTED: i32 = 130;

/// A token that the first SIGINT or SIGTERM cancels. A second SIGINT ends the process at once.
pub fn stop_requested() -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let token = CancellationToken::new();
    let stop = token.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        stop.cancel();
        interrupt.recv().await;
        std::process::exit(EXIT_INTERRUPTED);
    });
    Ok(token)
}
