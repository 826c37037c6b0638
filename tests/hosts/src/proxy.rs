//! A TCP proxy on loopback that delays and cuts connections.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::{Duration, Instant};

const CHUNK_BYTES: usize = 64 * 1024;
/// More than SSH's window, so that a delay adds latency without limiting throughput.
const CHUNKS_IN_FLIGHT: usize = 1024;

/// Forwards its own loopback port to another. Dropping it cuts every connection.
pub struct Proxy {
    port: u16,
    state: SharedState,
}

impl Proxy {
    pub fn start(target_port: u16) -> Proxy {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("bind a loopback port");
        let port = listener.local_addr().expect("read the bound port").port();
        let state = SharedState::default();
        let proxy = Proxy { port, state: state.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if state.lock().stopped {
                    return;
                }
                // If the target is down, the client sees its connection close.
                let _ = forward(client, target_port, &state);
            }
        });
        proxy
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Delays all later bytes, in each direction. Bytes in flight do not wait for each other.
    pub fn set_delay(&self, one_way: Duration) {
        self.state.lock().delay = one_way;
    }

    /// Drops all open connections now. New ones are still accepted.
    pub fn cut(&self) {
        for connection in self.state.lock().connections.drain(..).filter_map(|c| c.upgrade()) {
            connection.cut();
        }
    }

    /// Cuts each later connection once exactly that many bytes from its client have gone through.
    pub fn cut_after(&self, client_bytes: Option<u64>) {
        self.state.lock().cut_after = client_bytes;
    }

    /// The bytes taken from all clients so far.
    pub fn client_bytes(&self) -> u64 {
        self.state.lock().client_bytes
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.lock().stopped = true;
        self.cut();
        // Wakes the accepting thread, so that it sees the flag.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

#[derive(Default)]
struct State {
    delay: Duration,
    cut_after: Option<u64>,
    client_bytes: u64,
    connections: Vec<Weak<Connection>>,
    stopped: bool,
}

#[derive(Clone, Default)]
struct SharedState(Arc<Mutex<State>>);

impl SharedState {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("a proxy thread panicked")
    }
}

struct Connection {
    client: TcpStream,
    server: TcpStream,
}

impl Connection {
    fn cut(&self) {
        let _ = self.client.shutdown(Shutdown::Both);
        let _ = self.server.shutdown(Shutdown::Both);
    }
}

enum Event {
    Bytes(Vec<u8>),
    End,
    Cut,
}

fn forward(client: TcpStream, target_port: u16, state: &SharedState) -> io::Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, target_port))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let connection = Arc::new(Connection { client, server });
    let limit = {
        let mut state = state.lock();
        state.connections.retain(|connection| connection.strong_count() > 0);
        state.connections.push(Arc::downgrade(&connection));
        state.cut_after
    };
    for from_client in [true, false] {
        let limit = limit.filter(|_| from_client).unwrap_or(u64::MAX);
        let reader = Direction { connection: connection.clone(), from_client };
        let (writer, state) = (reader.clone(), state.clone());
        let (sender, receiver) = mpsc::sync_channel(CHUNKS_IN_FLIGHT);
        thread::spawn(move || reader.read(limit, &state, &sender));
        thread::spawn(move || writer.deliver(&receiver));
    }
    Ok(())
}

/// Half of a connection. One thread stamps what arrives and another delivers it when due.
#[derive(Clone)]
struct Direction {
    connection: Arc<Connection>,
    from_client: bool,
}

impl Direction {
    fn source_and_sink(&self) -> (&TcpStream, &TcpStream) {
        let Connection { client, server } = &*self.connection;
        if self.from_client { (client, server) } else { (server, client) }
    }

    fn read(&self, limit: u64, state: &SharedState, queue: &SyncSender<(Instant, Event)>) {
        let mut source = self.source_and_sink().0.take(limit);
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let event = match source.read(&mut buffer) {
                Ok(0) if source.limit() == 0 => Event::Cut,
                Ok(0) => Event::End,
                Ok(count) => Event::Bytes(buffer[..count].to_vec()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(_) => Event::Cut,
            };
            if let Event::Bytes(bytes) = &event
                && self.from_client
            {
                state.lock().client_bytes += bytes.len() as u64;
            }
            let last = !matches!(event, Event::Bytes(_));
            let due = Instant::now() + state.lock().delay;
            if queue.send((due, event)).is_err() || last {
                return;
            }
        }
    }

    fn deliver(&self, queue: &Receiver<(Instant, Event)>) {
        let mut sink = self.source_and_sink().1;
        for (due, event) in queue {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let still_open = match event {
                Event::Bytes(bytes) => sink.write_all(&bytes).is_ok(),
                Event::End => sink.shutdown(Shutdown::Write).is_ok(),
                Event::Cut => false,
            };
            if !still_open {
                return self.connection.cut();
            }
        }
    }
}
