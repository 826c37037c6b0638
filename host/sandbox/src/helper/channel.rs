//! Messages between `plan` and a helper: each is its length, and then its bytes.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::stopwatch::TICK;

const HEADER: usize = size_of::<u64>();

pub struct Channel(BufReader<UnixStream>);

impl Channel {
    pub(super) fn new(socket: UnixStream) -> Channel {
        Channel(BufReader::with_capacity(64 << 10, socket))
    }

    /// One that [`Channel::answers_soon`] works for.
    pub(super) fn impatient(socket: UnixStream) -> io::Result<Channel> {
        socket.set_read_timeout(Some(TICK))?;
        Ok(Channel::new(socket))
    }

    pub(super) fn close(&self) {
        let _ = self.0.get_ref().shutdown(Shutdown::Both);
    }

    /// Waits a moment for the next message.
    pub fn answers_soon(&mut self) -> bool {
        self.0.fill_buf().is_ok()
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut frame = postcard::to_extend(message, vec![0; HEADER]).map_err(io::Error::other)?;
        let length = (frame.len() - HEADER) as u64;
        frame[..HEADER].copy_from_slice(&length.to_le_bytes());
        self.0.get_mut().write_all(&frame)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        postcard::from_bytes(&self.receive_bytes()?).map_err(io::Error::other)
    }

    pub(crate) fn send_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(&(bytes.len() as u64).to_le_bytes())?;
        self.0.get_mut().write_all(bytes)
    }

    pub(crate) fn receive_bytes(&mut self) -> io::Result<Vec<u8>> {
        let mut header = [0; HEADER];
        self.read_exact(&mut header)?;
        let mut bytes = vec![0; u64::from_le_bytes(header) as usize];
        self.read_exact(&mut bytes).map(|()| bytes)
    }
}

impl Read for Channel {
    /// A timeout is an interruption, after which `read_exact` goes on.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => ErrorKind::Interrupted.into(),
            _ => error,
        })
    }
}
