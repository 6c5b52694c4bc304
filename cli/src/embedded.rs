//! The ICD, carried inside the command, since `cargo install` installs no libraries.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use farcl_link::config::variable;
use rustix::fs::StatVfsMountFlags;

// The assembler reads the file, so that `cargo check`, which builds no library, does not need it.
std::arch::global_asm!(
    ".pushsection .rodata.farcl_icd, \"a\"",
    ".globl farcl_icd_start, farcl_icd_end",
    ".hidden farcl_icd_start, farcl_icd_end",
    "farcl_icd_start:",
    concat!(".incbin \"", env!("FARCL_ICD_LIBRARY"), "\""),
    "farcl_icd_end:",
    ".popsection",
    options(raw)
);

fn library() -> &'static [u8] {
    unsafe extern "C" {
        static farcl_icd_start: u8;
        static farcl_icd_end: u8;
    }
    let (start, end) = (&raw const farcl_icd_start, &raw const farcl_icd_end);
    // SAFETY: the two labels above enclose read-only bytes.
    unsafe { std::slice::from_raw_parts(start, end as usize - start as usize) }
}

/// Where the ICD is on disk.
pub struct Installed {
    pub library: PathBuf,
    /// A folder with nothing but its `.icd` file.
    pub vendors: PathBuf,
}

/// Puts the ICD in the user's cache, or failing that in a temporary folder, unless it is there already.
pub fn extract() -> anyhow::Result<Installed> {
    let mut hasher = DefaultHasher::new();
    hasher.write(library());
    let name = format!("icd-{}-{:016x}", farcl_proto::VERSION, hasher.finish());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let temporary = std::env::temp_dir().join(format!("farcl-{}", rustix::process::geteuid().as_raw()));
    let in_cache = cache.and_then(|cache| extract_in(&cache.join("farcl"), &name).ok());
    in_cache.map_or_else(|| extract_in(&temporary, &name), Ok).with_context(|| {
        format!(
            "cannot put the OpenCL driver in {}; set XDG_CACHE_HOME to a folder of your own",
            temporary.display()
        )
    })
}

fn extract_in(parent: &Path, name: &str) -> anyhow::Result<Installed> {
    let folder = std::path::absolute(parent.join(name))?;
    let installed = Installed { library: folder.join("libfarcl.so"), vendors: folder.join("vendors") };
    // Khronos's loader takes a colon as the end of a path, and a line break ends an .icd file's.
    ensure!(!folder.to_string_lossy().contains([':', '\n']), "its path has a colon or a line break");
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&installed.vendors)?;
    let owner = fs::symlink_metadata(parent)?;
    ensure!(
        owner.uid() == rustix::process::geteuid().as_raw() && owner.mode() & 0o022 == 0,
        "others can write to it"
    );
    ensure!(!rustix::fs::statvfs(parent)?.f_flag.contains(StatVfsMountFlags::NOEXEC), "it is mounted noexec");
    let icd = [installed.library.as_os_str().as_encoded_bytes(), b"\n"].concat();
    for (path, contents) in [(&installed.library, library()), (&installed.vendors.join("farcl.icd"), &icd)] {
        if !fs::metadata(path).is_ok_and(|file| file.len() == contents.len() as u64) {
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.write_all(contents)?;
            draft.persist(path)?;
        }
    }
    Ok(installed)
}
