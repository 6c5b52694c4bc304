//! The server's secrets: a token and a certificate, made on first start and kept in its state folder.

use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use farcl_link::config::read_text;
use farcl_link::tls::{self, Pin};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).ok().context("the system gives no random numbers")?;
    Ok(bytes)
}

pub fn self_signed() -> anyhow::Result<rcgen::CertifiedKey<rcgen::KeyPair>> {
    Ok(rcgen::generate_simple_self_signed(["farcl".to_owned()])?)
}

/// A finished file that only its owner can read, beside `path`.
fn draft(path: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Writes a file that only its owner can read, all at once.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    // A link, a pipe or a terminal must not be replaced.
    if path.symlink_metadata().is_ok_and(|file| !file.is_file()) {
        return std::fs::OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(path)?
            .write_all(text.as_bytes());
    }
    Ok(draft(path, text)?.persist(path).map(drop)?)
}

/// Makes a folder that only its owner can enter, and gives its absolute path.
pub fn private_folder(path: &Path) -> anyhow::Result<PathBuf> {
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.and_then(|()| std::path::absolute(path))
        .with_context(|| format!("cannot make {}; choose another --state-dir", path.display()))
}

/// Reads a file of the state folder, after making it if it is not there.
fn read_or_make(path: &Path, make: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<String> {
    if !path.exists() {
        private_folder(path.parent().unwrap_or(path))?;
        let text = make()?;
        let write = || {
            match draft(path, &text)?.persist_noclobber(path) {
                // Another server was first, and both use its file.
                Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
                _ => Ok(()),
            }
        };
        write().with_context(|| format!("cannot write {}; choose another --state-dir", path.display()))?;
    }
    read_text(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn token(state_dir: &Path) -> anyhow::Result<String> {
    let path = state_dir.join("token");
    let text = read_or_make(&path, || Ok(hex::encode(random::<24>()?) + "\n"))?;
    let token = text.trim();
    let fits_in_url = token.bytes().all(farcl_link::is_token_byte);
    ensure!(
        fits_in_url && !token.is_empty(),
        "{} must hold one word of letters, digits and -._~+/= ; remove it to get a new token",
        path.display()
    );
    Ok(token.to_owned())
}

pub struct Identity {
    pub config: Arc<rustls::ServerConfig>,
    pub pin: Pin,
}

impl Identity {
    /// The key and the certificate share a file, so that neither can be there without the other.
    pub fn load(state_dir: &Path) -> anyhow::Result<Self> {
        let path = state_dir.join("server.pem");
        let pem = read_or_make(&path, || {
            self_signed().map(|made| made.cert.pem() + &made.signing_key.serialize_pem())
        })?;
        Self::parse(pem.as_bytes()).with_context(|| {
            format!("{} must hold a certificate chain and its key, in PEM form", path.display())
        })
    }

    fn parse(pem: &[u8]) -> anyhow::Result<Self> {
        let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>()?;
        let pin = tls::pin_of(chain.first().context("no certificate")?);
        Ok(Self { config: tls::server(chain, PrivateKeyDer::from_pem_slice(pem).context("no key")?)?, pin })
    }
}
