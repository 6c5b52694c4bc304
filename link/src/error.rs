use std::io;

/// Why a server could not be used. Each reads on from the server's address.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not be found: {0}")]
    Resolve(io::Error),
    #[error("refused the connection; is \"farcl serve\" running there?")]
    Refused,
    #[error("could not be reached: {0}")]
    Connect(io::Error),
    #[error("did not answer in time")]
    Silent,
    #[error("has a certificate that does not match the URL's pin; copy the server's URL again")]
    Pin,
    #[error("has a certificate that no trusted CA vouches for ({0}); add the pin to the URL, or set \"ca\"")]
    Untrusted(String),
    #[error("does not speak TLS ({0}); for a --plaintext server, use farcl+plain://")]
    NotTls(String),
    #[error("refused the token; copy the server's URL again")]
    Token,
    #[error("said: {0}")]
    Server(String),
    #[error("broke off the connection: {0}")]
    Broken(String),
    #[error("cannot be verified: {0}")]
    Authority(String),
}

impl Error {
    pub(crate) fn connecting(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound => Self::Refused,
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => Self::Silent,
            _ => Self::Connect(error),
        }
    }

    pub(crate) fn handshaking(error: io::Error) -> Self {
        use rustls::{CertificateError, Error as Tls};
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(Tls::InvalidCertificate(CertificateError::ApplicationVerificationFailure)) => Self::Pin,
            Some(Tls::InvalidCertificate(cause)) => Self::Untrusted(cause.to_string()),
            Some(Tls::InvalidMessage(_)) => Self::NotTls(error.to_string()),
            _ => Self::broken(&error),
        }
    }

    /// Names the innermost cause, since the layers above it only say that they failed.
    pub(crate) fn broken(mut error: &dyn std::error::Error) -> Self {
        while let Some(cause) = error.source() {
            error = cause;
        }
        // rustls has a long way of saying that the peer has gone.
        let text = error.to_string();
        Self::Broken(if text.contains("close_notify") {
            "it closed".to_owned()
        } else {
            farcl_proto::printable(&text)
        })
    }
}

impl From<tonic::Status> for Error {
    fn from(status: tonic::Status) -> Self {
        match std::error::Error::source(&status) {
            Some(cause) => Self::broken(cause),
            None if status.code() == tonic::Code::Unauthenticated => Self::Token,
            None if status.message().is_empty() => Self::Server(status.code().description().to_owned()),
            None => Self::Server(farcl_proto::printable(status.message())),
        }
    }
}
