//! Which servers a client uses: from the command line, `FARCL_SERVERS` or a config file.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde::Deserialize;
use toml::Spanned;

use crate::ServerUrl;

pub const SERVERS: &str = "FARCL_SERVERS";

#[derive(Default)]
pub struct ClientConfig {
    /// A malformed URL is kept as its error, so that it does not cost the other servers.
    pub servers: Vec<Result<ServerUrl, String>>,
    /// A PEM file of authorities that replaces the system's.
    pub ca: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    servers: Vec<Spanned<String>>,
    ca: Option<PathBuf>,
}

impl ClientConfig {
    /// `flags` override the variable, which overrides the file's list.
    pub fn load(flags: &[String]) -> Result<Self, String> {
        let mut config = Self::from_first_file()?;
        if !flags.is_empty() {
            config.servers = parse_list(&flags.join(","), "--server");
        } else if let Some(list) = env::var_os(SERVERS).filter(|list| !list.is_empty()) {
            config.servers = parse_list(&list.to_string_lossy(), SERVERS);
        }
        Ok(config)
    }

    fn from_first_file() -> Result<Self, String> {
        if let Some(path) = variable("FARCL_CONFIG") {
            return Self::from_text(&path, read_text(&path).map_err(|error| unreadable(&path, &error))?);
        }
        let personal = variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")));
        for path in personal.into_iter().chain(["/etc".into()]).map(|dir| dir.join("farcl/client.toml")) {
            match read_text(&path) {
                Ok(text) => return Self::from_text(&path, text),
                Err(error) if path.exists() => return Err(unreadable(&path, &error)),
                Err(_) => {}
            }
        }
        Ok(Self::default())
    }

    fn from_text(path: &Path, text: String) -> Result<Self, String> {
        let file: File = parse_toml(path, &text)?;
        let servers = file.servers.iter().map(|url| {
            let place = line_of(path, &text, url.span().start);
            url.get_ref().parse().map_err(|fault| format!("{place}: malformed URL: {fault}"))
        });
        let folder = path.parent().unwrap_or(Path::new(""));
        Ok(Self { servers: servers.collect(), ca: file.ca.map(|ca| folder.join(ca)) })
    }
}

/// A variable that names a path, unless it is empty.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn parse_list(list: &str, origin: &str) -> Vec<Result<ServerUrl, String>> {
    let urls = list.split([',', '\n']).filter(|url| !url.trim().is_empty());
    urls.zip(1..)
        .map(|(url, n)| url.parse().map_err(|fault| format!("URL {n} of {origin} is malformed: {fault}")))
        .collect()
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", path.display())
}

/// Reads a file as editors save it: UTF-8, or UTF-16 after a byte-order mark, with any line ending.
pub fn read_text(path: &Path) -> io::Result<String> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    let text = match fs::read(path)?.as_slice() {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        bytes => String::from_utf8_lossy(bytes).into_owned(),
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// The error names the file and the line, and does not quote the line, which may hold a token.
pub fn parse_toml<T: serde::de::DeserializeOwned>(path: &Path, text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let place = line_of(path, text, error.span().map_or(0, |span| span.start));
        let message = match error.message().split_once('"').zip(error.message().rsplit_once('"')) {
            Some(((before, rest), (_, after))) if rest.contains('"') => format!("{before}\"…\"{after}"),
            _ => error.message().to_owned(),
        };
        format!("{place}: {}", farcl_proto::printable(&message))
    })
}

fn line_of(path: &Path, text: &str, offset: usize) -> String {
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    format!("{}:{line}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> Result<ClientConfig, String> {
        ClientConfig::from_text(Path::new("/etc/farcl/client.toml"), text.to_owned())
    }

    #[test]
    fn a_list_takes_spaces_and_a_trailing_comma() {
        let urls = parse_list("farcl://a@one, farcl://b@two ,", SERVERS);
        let urls: Vec<_> = urls.into_iter().map(|url| url.unwrap().to_string()).collect();
        assert_eq!(urls, ["farcl://one:7470", "farcl://two:7470"]);
    }

    #[test]
    fn errors_name_the_line_and_never_the_token() {
        let error = config("\nservers = \"farcl://secret@gpu3\"").err().unwrap();
        assert!(error.starts_with("/etc/farcl/client.toml:2: ") && !error.contains("secret"), "{error}");
        assert!(config("server = []").err().unwrap().contains("unknown field `server`"));
        let servers = config("servers = [\n\"unix:/a\",\n\"secret\"]").unwrap().servers;
        assert!(servers[0].is_ok());
        assert!(servers[1].as_ref().err().unwrap().starts_with("/etc/farcl/client.toml:3: malformed URL"));
    }

    #[test]
    fn the_authority_is_found_beside_the_file() {
        assert_eq!(config("ca = 'ca.pem'").unwrap().ca.unwrap(), Path::new("/etc/farcl/ca.pem"));
    }
}
