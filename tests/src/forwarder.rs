//! A slow or narrow TCP link that counts round trips and bytes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::server::Server;

/// Forwards a loopback port to a server, as `ssh -L` would, delaying every byte.
///
/// Its listener lives as long as the test process.
pub struct Forwarder {
    url: String,
    to_server: Arc<Direction>,
    to_client: Arc<Direction>,
}

/// What all connections share in one direction.
struct Direction {
    delay: Duration,
    bytes_per_second: Option<u32>,
    /// When a narrow link will have sent all that it has accepted.
    free_at: Mutex<Instant>,
    bytes: AtomicU64,
    /// A logical clock at the far end: the one-way trips in the longest chain of data delivered there, of
    /// which each could have answered the one before.
    trips: AtomicU64,
}

impl Direction {
    /// Counts bytes, and holds their sender back for as long as they occupy a narrow link.
    fn admit(&self, length: usize) {
        self.bytes.fetch_add(length as u64, Ordering::SeqCst);
        let Some(rate) = self.bytes_per_second else { return };
        let mut free_at = self.free_at.lock().expect("no holder of the lock panics");
        let sent = Instant::now().max(*free_at) + Duration::from_secs(length as u64) / rate;
        *free_at = sent;
        drop(free_at);
        thread::sleep(sent.saturating_duration_since(Instant::now()));
    }
}

impl Forwarder {
    pub fn start(server: &Server, round_trip: Duration) -> Forwarder {
        Forwarder::new(server, round_trip / 2, None)
    }

    /// A link whose connections share `bytes_per_second` in each direction.
    pub fn narrow(server: &Server, bytes_per_second: u32) -> Forwarder {
        Forwarder::new(server, Duration::ZERO, Some(bytes_per_second))
    }

    fn new(server: &Server, delay: Duration, bytes_per_second: Option<u32>) -> Forwarder {
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let target = server.address().to_owned();
        let url = server.url().replace(&target, &listener.local_addr().expect("a bound port").to_string());
        let [to_server, to_client] = [(); 2].map(|()| {
            let (free_at, bytes, trips) = (Mutex::new(Instant::now()), 0.into(), 0.into());
            Arc::new(Direction { delay, bytes_per_second, free_at, bytes, trips })
        });
        let forwarder = Forwarder { url, to_server: to_server.clone(), to_client: to_client.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&target) else { continue };
                carry(&client, &server, &to_server, &to_client);
                carry(&server, &client, &to_client, &to_server);
            }
        });
        forwarder
    }

    /// The server's URL, by way of this link.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// How many round trips have followed one another so far, over all connections.
    ///
    /// Data that crosses other data on the link adds nothing, so a stream of acknowledged batches counts
    /// far less than as many calls that each wait for their answer.
    pub fn round_trips(&self) -> u64 {
        self.to_client.trips.load(Ordering::SeqCst) / 2
    }

    /// How many bytes clients have sent so far, over all connections.
    pub fn bytes_to_server(&self) -> u64 {
        self.to_server.bytes.load(Ordering::SeqCst)
    }

    /// How many bytes the server has sent so far, over all connections.
    pub fn bytes_to_client(&self) -> u64 {
        self.to_client.bytes.load(Ordering::SeqCst)
    }
}

/// Carries one direction of one connection.
fn carry(source: &TcpStream, sink: &TcpStream, direction: &Arc<Direction>, opposite: &Arc<Direction>) {
    let [mut source, mut sink] = [source, sink].map(|stream| stream.try_clone().expect("dup"));
    let [entrance, exit, opposite] = [direction, direction, opposite].map(Arc::clone);
    sink.set_nodelay(true).expect("disable Nagle's algorithm");
    let (sender, in_flight) = mpsc::sync_channel(1024);

    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = source.read(&mut buffer) {
            let trips = opposite.trips.load(Ordering::SeqCst) + 1;
            entrance.admit(length);
            if sender.send((Instant::now() + entrance.delay, trips, buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        for (due, trips, bytes) in in_flight {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            exit.trips.fetch_max(trips, Ordering::SeqCst);
            if sink.write_all(&bytes).is_err() {
                break;
            }
        }
        let _ = sink.shutdown(Shutdown::Write);
    });
}
