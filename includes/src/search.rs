//! Finds the file that a name stands for, in the order that clang and the drivers search.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::Header;
use crate::operand::Name;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity {
    Embedded(usize),
    Disk { device: u64, inode: u64 },
}

#[derive(Clone)]
pub struct Found {
    /// What a compiler on this host would call the file.
    pub path: Vec<u8>,
    pub identity: Identity,
    /// The real folder that its quoted includes start from. Links can give one file several.
    pub folder: PathBuf,
    /// Where on the search path its `#include_next` goes on.
    pub resume: usize,
}

enum Root<'a> {
    Embedded,
    Folder(&'a [u8]),
}

pub struct Search<'a> {
    headers: &'a [Header<'a>],
    header_names: Vec<Vec<&'a [u8]>>,
    roots: Vec<Root<'a>>,
}

impl<'a> Search<'a> {
    pub fn new(headers: &'a [Header<'a>], folders: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut roots = vec![Root::Embedded];
        let mut seen = Vec::new();
        for folder in folders.chain([&b"."[..]]) {
            // A repeated folder counts once, or `#include_next` would find the same file again.
            let real = fs::canonicalize(path(folder)).ok();
            if !seen.contains(&real) {
                seen.push(real);
                roots.push(Root::Folder(folder));
            }
        }
        Self { headers, header_names: headers.iter().map(|header| parts(header.name)).collect(), roots }
    }

    /// Looks for a name written in `includer`, or in the program's own source, which has no folder.
    pub fn find(&self, name: &Name, includer: Option<&Found>, next: bool) -> Option<Found> {
        let resume = includer.map_or(0, |includer| includer.resume);
        if let Some(includer) = includer.filter(|_| !name.angled && !next) {
            let folder = includer.path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
            let beside = join(&includer.path[..folder], &name.path);
            let found = match includer.identity {
                Identity::Embedded(_) => self.embedded(&beside, resume),
                Identity::Disk { .. } => on_disk(beside, resume),
            };
            if found.is_some() {
                return found;
            }
        }
        let first = if next { resume } else { 0 };
        self.roots.iter().enumerate().skip(first).find_map(|(index, root)| match root {
            Root::Embedded => self.embedded(&name.path, index + 1),
            Root::Folder(folder) => on_disk(join(folder, &name.path), index + 1),
        })
    }

    /// Looks for the file of an `-include` option, for which the current folder comes first.
    pub fn find_forced(&self, name: &Name) -> Option<Found> {
        on_disk(join(b".", &name.path), 0).or_else(|| self.find(name, None, false))
    }

    /// The file's first `limit` bytes, if it can be read.
    pub fn read(&self, found: &Found, limit: usize) -> Option<Vec<u8>> {
        if let Identity::Embedded(index) = found.identity {
            return Some(self.headers.get(index)?.source.iter().take(limit).copied().collect());
        }
        let mut text = Vec::new();
        fs::File::open(path(&found.path)).ok()?.take(limit as u64).read_to_end(&mut text).ok()?;
        Some(text)
    }

    /// The spec has the first of several headers with one name win.
    fn embedded(&self, name: &[u8], resume: usize) -> Option<Found> {
        let wanted = parts(name);
        let index = self.header_names.iter().position(|name| *name == wanted)?;
        let path = self.headers.get(index)?.name.to_vec();
        Some(Found { path, identity: Identity::Embedded(index), folder: PathBuf::new(), resume })
    }
}

/// Only regular files count: opening a FIFO or a device can block, or take input that is the program's.
fn on_disk(name: Vec<u8>, resume: usize) -> Option<Found> {
    let metadata = fs::metadata(path(&name)).ok().filter(fs::Metadata::is_file)?;
    let folder = fs::canonicalize(path(&name).parent()?).ok()?;
    // `/dev/stdin` and `/proc/self/fd/0` look regular when the descriptor was redirected from a file.
    if folder == Path::new("/dev") || folder.starts_with("/proc") {
        return None;
    }
    let identity = Identity::Disk { device: metadata.dev(), inode: metadata.ino() };
    Some(Found { path: name, identity, folder, resume })
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    path(folder).join(path(name)).as_os_str().as_bytes().to_vec()
}

/// A path's components with `.` and `..` worked out, since embedded headers have no folders to ask.
fn parts(name: &[u8]) -> Vec<&[u8]> {
    let mut parts: Vec<&[u8]> = if name.starts_with(b"/") { vec![b"/"] } else { Vec::new() };
    for part in name.split(|&byte| byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." if parts.last().is_some_and(|last| !matches!(*last, b".." | b"/")) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}
