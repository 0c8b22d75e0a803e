//! Feeds a command's standard input.

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::channel::{ChannelInput, TerminalMode};
use crate::transport::Stdin;

/// A multiple of three, so that base64 needs no padding until the end.
const CHUNK: usize = 96 << 10;
const BYTES_PER_LINE: usize = 768;

/// Returns only if reading fails. Then the input is left open, so that a part is not taken for the whole.
pub async fn feed(input: Arc<dyn ChannelInput>, stdin: Stdin, terminal: TerminalMode) -> io::Error {
    if let Stdin::Stream(stream) = stdin
        && let Err(error) = copy(&*input, stream, terminal).await
    {
        return error;
    }
    match terminal {
        TerminalMode::None => input.end().await,
        // BusyBox's sed acts on a line only once it has seen the next.
        TerminalMode::Raw => _ = input.send("\n\n".into()).await,
        // The first may only finish a line.
        TerminalMode::Lines => _ = input.send("\x04\x04".into()).await,
    };
    std::future::pending().await
}

async fn copy(input: &dyn ChannelInput, mut source: impl AsyncRead + Unpin, terminal: TerminalMode) -> io::Result<()> {
    loop {
        let mut chunk = Vec::with_capacity(CHUNK);
        if (&mut source).take(CHUNK as u64).read_to_end(&mut chunk).await? == 0 {
            return Ok(());
        }
        if terminal == TerminalMode::Raw {
            chunk = chunk.chunks(BYTES_PER_LINE).map(|line| BASE64.encode(line) + "\n").collect::<String>().into();
        }
        if !input.send(chunk.into()).await {
            return Ok(());
        }
    }
}
