//! Polls for a condition outside this process.

use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(10);

/// Tries `attempt` until it gives a value.
pub async fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

/// Tries `attempt` until it gives a value or `time_limit` runs out.
pub async fn within<T>(time_limit: Duration, attempt: impl FnMut() -> Option<T>) -> Option<T> {
    tokio::time::timeout(time_limit, until(attempt)).await.ok()
}
