//! The threads and the allocator that commands run on.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use tokio::runtime::Builder;

/// Each message makes many small allocations, and the system allocator also returns large buffers too eagerly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MAX_THREADS: usize = 256;

/// A runtime for serving or driving many connections. It takes half the cores unless QSG_THREADS says otherwise: the
/// log, Redis and other members need the rest, and fewer threads make larger batches.
pub fn for_traffic() -> Result<Builder> {
    let threads = match std::env::var("QSG_THREADS").ok().filter(|text| !text.is_empty()) {
        Some(text) => {
            let threads = text.trim().parse().ok().filter(|threads| (1..=MAX_THREADS).contains(threads));
            threads.with_context(|| format!("QSG_THREADS is {text:?}, and must be from 1 to {MAX_THREADS}"))?
        }
        None => (std::thread::available_parallelism().map_or(1, NonZeroUsize::get) / 2).clamp(1, MAX_THREADS),
    };
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(threads);
    Ok(builder)
}
