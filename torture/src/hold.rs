//! A counted guard that keeps a process or a link down while any of several overlapping faults holds it.

use tokio::sync::watch;

/// Adds one to the count until it is dropped.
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
