//! Server URLs: `farcl://TOKEN@HOST:PORT?pin=SHA256`, `farcl+plain://…` and `unix:PATH`.

use std::fmt;
use std::net::Ipv6Addr;
use std::path::PathBuf;
use std::str::FromStr;

use crate::tls::Pin;

const DEFAULT_PORT: u16 = 7470;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Unix(path) => write!(f, "unix:{}", farcl_proto::printable(&path.to_string_lossy())),
        }
    }
}

/// Reads `HOST`, `HOST:PORT`, `[IPV6]:PORT` or `unix:PATH`. No error repeats the text,
/// in which a token may be misplaced.
impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some(path) = text.strip_prefix("unix:") {
            let path = path.strip_prefix("//").filter(|rest| rest.starts_with('/')).unwrap_or(path);
            return if path.is_empty() {
                Err("the socket's path is missing")
            } else {
                // The program may change its folder before it connects.
                Ok(Self::Unix(std::path::absolute(path).map_err(|_| "the current folder is gone")?))
            };
        }
        let (host, port) = match text.strip_prefix('[') {
            Some(rest) => rest
                .split_once(']')
                .filter(|(host, _)| host.parse::<Ipv6Addr>().is_ok())
                .ok_or("the text in brackets is not an IPv6 address")?,
            None if text.matches(':').count() > 1 => {
                return Err("an IPv6 address needs brackets, as in [::1]:7470");
            }
            None => text.split_at(text.find(':').unwrap_or(text.len())),
        };
        if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:".contains(c)) {
            return Err("the host is missing or is not a host name");
        }
        let port = match port {
            "" => DEFAULT_PORT,
            _ => (port.strip_prefix(':').and_then(|digits| digits.parse().ok()))
                .ok_or("the port is not a number up to 65535")?,
        };
        Ok(Self::Tcp { host: host.to_owned(), port })
    }
}

/// It displays without its token and pin; [`ServerUrl::with_secrets`] gives the whole.
#[derive(Clone, PartialEq, Eq)]
pub struct ServerUrl {
    pub address: Address,
    pub tls: bool,
    pub token: Option<String>,
    pub pin: Option<Pin>,
}

impl ServerUrl {
    fn scheme(&self) -> &'static str {
        match self.address {
            Address::Unix(_) => "",
            Address::Tcp { .. } if self.tls => "farcl://",
            Address::Tcp { .. } => "farcl+plain://",
        }
    }

    pub fn with_secrets(&self) -> String {
        let token = self.token.as_ref().map_or(String::new(), |token| format!("{token}@"));
        let pin = self.pin.map_or(String::new(), |pin| format!("?pin={}", hex::encode(pin)));
        format!("{}{token}{}{pin}", self.scheme(), self.address)
    }
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.scheme(), self.address)
    }
}

impl FromStr for ServerUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if text.starts_with("unix:") {
            return Ok(Self { address: text.parse()?, tls: false, token: None, pin: None });
        }
        let (tls, rest) = match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("farcl") => (true, rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("farcl+plain") => (false, rest),
            _ => return Err("it must start with farcl://, farcl+plain:// or unix:"),
        };
        let (rest, pin) = match rest.split_once('?') {
            Some(_) if !tls => return Err("a URL without TLS takes no pin"),
            Some((rest, query)) => (rest, Some(parse_pin(query)?)),
            None => (rest, None),
        };
        let (token, address) =
            rest.rsplit_once('@').map_or((None, rest), |(token, rest)| (Some(token), rest));
        if token.is_some_and(|token| token.is_empty() || !token.bytes().all(is_token_byte)) {
            return Err(
                "the token is empty or has a character that tokens do not; separate URLs with commas",
            );
        }
        match address.trim_end_matches('/').parse()? {
            Address::Unix(_) => Err("a socket's URL starts with unix:"),
            address => Ok(Self { address, tls, token: token.map(str::to_owned), pin }),
        }
    }
}

pub fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte)
}

fn parse_pin(query: &str) -> Result<Pin, &'static str> {
    let digits = query.strip_prefix("pin=").ok_or("the only parameter is pin=")?.replace(':', "");
    let pin = hex::decode(digits).ok().and_then(|bytes| bytes.try_into().ok());
    pin.ok_or("the pin is not 64 hexadecimal digits")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_reads_back_as_written() {
        let pinned = format!("farcl://secret@gpu3:7000?pin={}", "ab".repeat(32));
        for text in [&pinned, "farcl+plain://secret@[::1]:1", "farcl://gpu3:7470", "unix:/run/farcl.sock"] {
            assert_eq!(text.parse::<ServerUrl>().unwrap().with_secrets(), text);
        }
    }

    #[test]
    fn the_port_is_optional_and_display_hides_the_token() {
        assert_eq!(
            " farcl://secret@gpu3/\r\n".parse::<ServerUrl>().unwrap().to_string(),
            "farcl://gpu3:7470"
        );
    }

    #[test]
    fn a_malformed_url_names_its_fault() {
        for (text, fault) in [
            ("gpu3:7470", "must start with"),
            ("farcl://t@", "host"),
            ("farcl://t@gpu3:99999", "port"),
            ("farcl://t@::1", "brackets"),
            ("farcl://t@gpu3?pin=12", "64 hexadecimal"),
            ("farcl://@gpu3", "token"),
            ("farcl://a@one;farcl://b@two", "commas"),
            ("unix:", "path"),
        ] {
            assert!(text.parse::<ServerUrl>().err().unwrap().contains(fault), "{text}");
        }
    }
}
