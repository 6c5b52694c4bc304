//! A slow TCP link that counts round trips.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::server::Server;

/// Forwards a loopback port to a server, as `ssh -L` would, delaying every byte.
///
/// Its listener lives as long as the test process.
pub struct Forwarder {
    url: String,
    /// One-way trips in the longest chain of data that each could have answered the one before.
    trips: Arc<AtomicU64>,
}

/// A logical clock at one end of the link: the longest chain that has been delivered there.
type Clock = Arc<AtomicU64>;

impl Forwarder {
    pub fn start(server: &Server, round_trip: Duration) -> Forwarder {
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let target = server.address().to_owned();
        let url = server.url().replace(&target, &listener.local_addr().expect("a bound port").to_string());
        let (at_client, at_server) = (Clock::default(), Clock::default());
        let trips = at_client.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&target) else { continue };
                carry((&client, &at_client), (&server, &at_server), round_trip / 2);
                carry((&server, &at_server), (&client, &at_client), round_trip / 2);
            }
        });
        Forwarder { url, trips }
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
        self.trips.load(Ordering::SeqCst) / 2
    }
}

/// Carries one direction of one connection.
fn carry(from: (&TcpStream, &Clock), to: (&TcpStream, &Clock), delay: Duration) {
    let own = |(stream, clock): (&TcpStream, &Clock)| (stream.try_clone().expect("dup"), clock.clone());
    let ((mut source, source_clock), (mut sink, sink_clock)) = (own(from), own(to));
    sink.set_nodelay(true).expect("disable Nagle's algorithm");
    let (sender, in_flight) = mpsc::sync_channel(1024);

    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = source.read(&mut buffer) {
            let trips = source_clock.load(Ordering::SeqCst) + 1;
            if sender.send((Instant::now() + delay, trips, buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        for (due, trips, bytes) in in_flight {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            sink_clock.fetch_max(trips, Ordering::SeqCst);
            if sink.write_all(&bytes).is_err() {
                break;
            }
        }
        let _ = sink.shutdown(Shutdown::Write);
    });
}
