//! Moves bytes between a socket and its channel.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use bytes::Buf;
use mqwire::protocol::Output;
use qproto::Channel;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// A callback that is passed the number of bytes sent or received.
pub(crate) type Progress = Arc<dyn Fn(usize) + Send + Sync>;

pub(crate) struct Socket {
    reader: Box<dyn AsyncRead + Send + Unpin>,
    writer: Box<dyn AsyncWrite + Send + Unpin>,
    /// Whether the writer may still be buffering bytes, as a TLS stream does.
    pub is_unflushed: bool,
    progress: Option<Progress>,
}

impl Socket {
    pub(crate) fn new(
        (reader, writer): (impl AsyncRead + Send + Unpin + 'static, impl AsyncWrite + Send + Unpin + 'static),
        progress: Option<Progress>,
    ) -> Self {
        Self { reader: Box::new(reader), writer: Box::new(writer), is_unflushed: false, progress }
    }

    /// Reads once or writes once. Cancel-safe.
    pub(crate) async fn transfer(&mut self, channel: &mut Channel) -> io::Result<()> {
        let has_output = channel.has_output() || self.is_unflushed;
        let (input, output) = channel.buffers();
        let (count, is_read) = tokio::select! {
            biased;
            read = self.reader.read_buf(input) => (read?, true),
            written = write(&mut self.writer, output, &mut self.is_unflushed), if has_output => (written?, false),
        };
        match (count, is_read) {
            (0, true) => return Err(io::Error::other("the member closed the connection")),
            (_, true) => channel.received(Instant::now()),
            (_, false) => channel.sent(Instant::now()),
        }
        if let Some(progress) = &self.progress {
            progress(count);
        }
        Ok(())
    }
}

/// Writes some of `output`, and flushes after the last of it. Cancel-safe.
async fn write(
    writer: &mut (impl AsyncWrite + Unpin),
    output: &mut Output,
    is_unflushed: &mut bool,
) -> io::Result<usize> {
    *is_unflushed = true;
    let count = writer.write_buf(output).await?;
    if !output.has_remaining() {
        writer.flush().await?;
        *is_unflushed = false;
    }
    Ok(count)
}
