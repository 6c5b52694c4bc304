//! The one socket that serves all of a server's clients.

use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use farcl_link::{Address, descriptors};
use rustix::net::RecvFlags;
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixSocket, UnixStream};

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener, PathBuf),
}

pub enum Connection {
    Tcp(TcpStream, SocketAddr),
    Unix(UnixStream),
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

impl Listener {
    /// Also gives the address that clients should use.
    pub async fn bind(address: &Address) -> io::Result<(Self, Address)> {
        match address {
            Address::Tcp { host, port } => {
                let listener = TcpListener::bind((host.as_str(), *port)).await?;
                let bound = listener.local_addr()?;
                let host = if bound.ip().is_unspecified() { host_name() } else { host.clone() };
                Ok((Self::Tcp(listener), Address::Tcp { host, port: bound.port() }))
            }
            Address::Unix(path) => {
                let path = std::path::absolute(path)?;
                remove_if_stale(&path).await?;
                let socket = UnixSocket::new_stream()?;
                socket.bind(&path)?;
                // The file's mode is this socket's access control, so it is set before anyone can connect.
                std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600))?;
                Ok((Self::Unix(socket.listen(1024)?, path.clone()), Address::Unix(path)))
            }
        }
    }

    pub async fn accept(&self) -> io::Result<Connection> {
        match self {
            Self::Tcp(listener) => {
                let (stream, peer) = listener.accept().await?;
                stream.set_nodelay(true)?;
                Ok(Connection::Tcp(stream, peer))
            }
            Self::Unix(listener, _) => Ok(Connection::Unix(listener.accept().await?.0)),
        }
    }
}

/// Removes the socket of a server that was killed, and nothing else.
async fn remove_if_stale(path: &Path) -> io::Result<()> {
    let is_socket = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket());
    if is_socket
        && UnixStream::connect(path)
            .await
            .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    {
        std::fs::remove_file(path)?;
    }
    Ok(())
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            // If it stays, the next server removes it.
            let _ = std::fs::remove_file(path);
        }
    }
}

impl Connection {
    /// Whether a descriptor comes with the first bytes, which it waits for and leaves unread.
    pub async fn brings_descriptor(&self) -> bool {
        let Self::Unix(stream) = self else { return false };
        let peek = || Ok(descriptors::receive(stream, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT)?);
        stream.async_io(Interest::READABLE, peek).await.is_ok_and(|(_, descriptor)| descriptor.is_some())
    }

    pub fn peer(&self) -> String {
        match self {
            Self::Tcp(_, address) => address.to_string(),
            Self::Unix(stream) => {
                stream.peer_cred().map_or("local".to_owned(), |peer| format!("uid {}", peer.uid()))
            }
        }
    }
}
