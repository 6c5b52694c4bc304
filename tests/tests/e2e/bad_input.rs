//! A server that cannot be used costs the program one line on stderr, and at most three seconds.

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use farcl_tests::{Driver, Run, Server, Transport, Vendors, farcl_library};
use rustix::net::{self, AddressFamily, SocketType};

use crate::role::{USE_EVERY_PLATFORM, remote_and_local};

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

/// Checks that `url` gives no platform and one line with all of `words`, and that local drivers still work.
#[track_caller]
fn assert_explained(url: &str, words: &[&str], token: &str) {
    let run_on = |vendors: Vendors| {
        USE_EVERY_PLATFORM.with(|program| vendors.command(program)).env("FARCL_SERVERS", url).run()
    };

    let alone = run_on(Vendors::new([farcl_library()]));
    assert_eq!(remote_and_local(&alone), (0, 0), "{alone}");
    assert!(alone.elapsed < Duration::from_secs(3), "took {:?}", alone.elapsed);
    let [line] = alone.stderr.lines().collect::<Vec<_>>()[..] else { panic!("expected one line: {alone}") };
    assert!(line.starts_with("farcl: ") && words.iter().all(|word| line.contains(word)), "{words:?}: {line}");
    assert!(!line.contains(token), "the token shows: {line}");

    let beside = run_on(Vendors::new([farcl_library(), Driver::Pocl.library()]));
    assert_eq!(remote_and_local(&beside), (0, 1), "{beside}");
}

fn url_of(address: SocketAddr) -> String {
    format!("farcl://{TOKEN}@{address}?pin={}", "0".repeat(64))
}

/// The same text with another first character.
fn altered(text: &str) -> String {
    format!("{}{}", if text.starts_with('0') { '1' } else { '0' }, &text[1..])
}

#[test]
fn a_wrong_token_is_named() {
    for transport in [Transport::Tls, Transport::Plaintext] {
        let server = Server::builder().driver(Driver::Pocl).transport(transport).start();
        let url = server.url().replace(server.token(), &altered(server.token()));
        assert_explained(&url, &["token", server.address()], &server.token()[1..]);
    }
}

#[test]
fn a_wrong_pin_is_named() {
    let server = Server::start(Driver::Pocl);
    let (start, pin) = server.url().split_once("pin=").unwrap();
    assert_explained(&format!("{start}pin={}", altered(pin)), &["pin", server.address()], server.token());
}

#[test]
fn a_self_made_certificate_is_not_trusted_without_its_pin() {
    let server = Server::start(Driver::Pocl);
    let (unpinned, _) = server.url().split_once('?').unwrap();
    assert_explained(unpinned, &[server.address()], server.token());
}

#[test]
fn a_malformed_url_is_named() {
    for url in [
        "nonsense".to_owned(),
        format!("gopher://{TOKEN}@127.0.0.1:1"),
        format!("farcl://{TOKEN}@127.0.0.1:port"),
        format!("farcl://{TOKEN}@127.0.0.1:1?pin=xyz"),
    ] {
        assert_explained(&url, &["URL"], TOKEN);
    }
}

#[test]
fn an_absent_server_is_named() {
    // Bound but not listening: the port refuses connections, and no other test can take it.
    let socket = net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    net::bind(&socket, &SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    let address = SocketAddr::try_from(net::getsockname(&socket).unwrap()).unwrap();
    assert_explained(&url_of(address), &["refused", &address.to_string()], TOKEN);
}

#[test]
fn a_silent_server_is_named() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    assert_explained(&url_of(address), &["did not answer", &address.to_string()], TOKEN);
}

#[test]
fn a_silent_server_does_not_hide_a_good_one() {
    let server = Server::start(Driver::Pocl);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let urls = format!("{},{}", url_of(silent.local_addr().unwrap()), server.url());
    let vendors = Vendors::new([farcl_library()]);
    let outcome =
        USE_EVERY_PLATFORM.with(|program| vendors.command(program)).env("FARCL_SERVERS", urls).run();
    assert_eq!(remote_and_local(&outcome), (1, 0), "{outcome}");
}
