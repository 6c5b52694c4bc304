//! A client's files, and `cc -E` on them and on their bundle.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use farcl_includes::{Bundle, Header, gather};
use tempfile::TempDir;

pub struct Tree {
    folder: TempDir,
}

/// The preprocessor's words, or its complaint.
pub type Preprocessed = Result<String, String>;

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let tree = Self { folder: TempDir::new().unwrap() };
        for (name, text) in files {
            tree.write(name, tree.fill(text));
        }
        tree
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Replaces `@` with the tree's folder.
    pub fn fill(&self, text: &str) -> String {
        text.replace('@', self.folder.path().to_str().unwrap())
    }

    pub fn gather(&self, source: &str, options: &str, headers: &[Header]) -> Bundle {
        gather(self.fill(source).as_bytes(), self.fill(options).as_bytes(), headers).unwrap()
    }

    pub fn natively(&self, source: &str, options: &str) -> Preprocessed {
        preprocess(TempDir::new().unwrap().path(), self.fill(source).as_bytes(), &self.fill(options))
    }

    /// Preprocesses a bundle as a server would, with the tree out of reach.
    pub fn remotely(&self, bundle: &Bundle) -> Preprocessed {
        let server = TempDir::new().unwrap();
        for file in &bundle.files {
            assert!(!file.name.starts_with('.'), "{}", file.name);
            assert!(file.name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.-".contains(&b)));
            fs::write(server.path().join(&file.name), &file.text).unwrap();
        }
        let hidden = self.folder.path().with_extension("hidden");
        fs::rename(self.folder.path(), &hidden).unwrap();
        let options = format!("-I . {}", String::from_utf8_lossy(&bundle.options));
        let result = preprocess(server.path(), &bundle.source, &options);
        fs::rename(&hidden, self.folder.path()).unwrap();
        result
    }

    /// Asserts that the bundle gives what the tree gives, and returns that.
    #[track_caller]
    pub fn agreed(&self, source: &str, options: &str) -> String {
        let native = self.natively(source, options).expect("the original preprocesses");
        assert_eq!(self.remotely(&self.gather(source, options, &[])).as_ref(), Ok(&native));
        native
    }
}

fn preprocess(folder: &Path, source: &[u8], options: &str) -> Preprocessed {
    fs::write(folder.join("program.c"), source).unwrap();
    let output = Command::new("cc")
        .args(["-E", "-P", "-undef", "-nostdinc", "-std=c11", "program.c"])
        .args(options.split_whitespace())
        .current_dir(folder)
        .env("LC_ALL", "C")
        .output()
        .expect("these tests need cc; install gcc");
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" "))
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}
