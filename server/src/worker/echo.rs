//! The far end of `farcl bench`'s measurement of the bare link.

use std::time::{Duration, Instant};

use farcl_link::{Error, Exchange, RawLink};

/// A measurement takes a few seconds. No exchange starts later than this.
const LIFETIME: Duration = Duration::from_secs(20);

/// Takes and gives what the client asks for, until it leaves or asks for too much.
pub fn serve(mut link: RawLink) {
    // However it ends, all there is to do is to close the connection.
    let _ = answer(&mut link, Instant::now() + LIFETIME);
}

fn answer(link: &mut RawLink, deadline: Instant) -> Result<(), Error> {
    loop {
        let Exchange { up, down } = link.next_exchange()?;
        if up.max(down) > Exchange::MAX || Instant::now() > deadline {
            return Ok(());
        }
        link.receive(up)?;
        link.send(down)?;
    }
}
