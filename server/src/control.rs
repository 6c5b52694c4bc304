//! What a gateway and its worker say to each other, over the Unix socket that is the worker's stdin.
//!
//! Each message is its length in four bytes, then its protobuf encoding.

use std::io::{self, IoSlice, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use farcl_link::descriptors;
use farcl_proto as pb;
use prost::Message;
use rustix::net::RecvFlags;
use tokio::io::{AsyncRead, AsyncReadExt};

const MAX_LENGTH: u32 = 4 << 20;

/// From the gateway. The first has the assignment; each later one comes with a connection.
#[derive(Message)]
pub struct Order {
    #[prost(message, optional, tag = "1")]
    pub assignment: Option<Assignment>,
}

#[derive(Clone, Message)]
pub struct Assignment {
    #[prost(string, tag = "1")]
    pub ticket: String,
    /// The session's own certificate and PKCS #8 key, both empty without TLS.
    #[prost(bytes = "vec", tag = "2")]
    pub certificate: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    pub key: Vec<u8>,
}

/// From the worker: its catalog once the drivers are up, and its counts as it exits.
#[derive(Message)]
pub struct News {
    #[prost(message, optional, tag = "1")]
    pub catalog: Option<pb::Catalog>,
    #[prost(uint64, tag = "2")]
    pub launches: u64,
    #[prost(uint64, tag = "3")]
    pub round_trips: u64,
}

fn frame(message: &impl Message) -> Vec<u8> {
    let body = message.encode_to_vec();
    [&(body.len() as u32).to_be_bytes()[..], &body].concat()
}

/// Fails at once if the worker has stopped reading.
pub fn send_order(socket: impl AsFd, order: &Order, connection: Option<BorrowedFd<'_>>) -> io::Result<()> {
    let frame = frame(order);
    let sent = descriptors::send(socket, &[IoSlice::new(&frame)], connection)?;
    if sent == frame.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
}

pub fn receive_order(mut socket: &UnixStream) -> io::Result<(Order, Option<OwnedFd>)> {
    let mut length = [0; 4];
    let (received, connection) = descriptors::receive(socket, &mut length, RecvFlags::empty())?;
    socket.read_exact(&mut length[received..])?;
    let mut body = vec![0; u32::from_be_bytes(length) as usize];
    socket.read_exact(&mut body)?;
    Ok((Order::decode(&body[..])?, connection))
}

pub fn send_news(mut socket: &UnixStream, news: &News) -> io::Result<()> {
    socket.write_all(&frame(news))
}

pub async fn receive_news(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<News> {
    let length = socket.read_u32().await?;
    if length > MAX_LENGTH {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut body = vec![0; length as usize];
    socket.read_exact(&mut body).await?;
    Ok(News::decode(&body[..])?)
}
