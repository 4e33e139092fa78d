//! Keeps something out of service for as long as any of several overlapping faults wants it so.

use tokio::sync::watch;

/// Counts as one until it is dropped.
pub struct Hold<'a>(&'a watch::Sender<usize>);

impl<'a> Hold<'a> {
    pub fn new(count: &'a watch::Sender<usize>) -> Self {
        count.send_modify(|holds| *holds += 1);
        Self(count)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|holds| *holds -= 1);
    }
}
