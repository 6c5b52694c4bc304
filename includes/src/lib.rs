//! Gathers the files that an OpenCL C program includes, so that it builds on a host that has none of them.
//!
//! Only the driver knows which conditional branches are taken, so no condition is evaluated here. Every file
//! that any branch can name is shipped, and each directive is rewritten in place to name its copy. Where a
//! directive names its file through macros with several definitions, the driver's preprocessor is given the
//! means to choose.
//!
//! The steps, in order: `options` reads the build options, `graph` finds the files (through `directive`,
//! `expand` and `search`), and `render` writes the copies.

#![forbid(unsafe_code)]

mod directive;
mod error;
mod expand;
mod graph;
mod lex;
mod macros;
mod operand;
mod options;
mod render;
mod search;

pub use error::Error;

/// One of `clCompileProgram`'s embedded headers.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a [u8],
    pub source: &'a [u8],
}

/// A file to write into the folder that the driver builds in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Made of `[A-Za-z0-9.-]`, and different whenever any content of the bundle is.
    pub name: String,
    pub text: Vec<u8>,
}

/// A program that needs only `files`, in a folder on the include path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    pub source: Vec<u8>,
    /// The build options without their `-I` folders.
    pub options: Vec<u8>,
    pub files: Vec<File>,
}

/// Bundles `source` with everything that it can include.
///
/// A name is looked for in the including file's folder (if it is in quotes), then among `headers`, then in
/// the `-I` folders, then in the current folder. A missing file is no error here: the driver reports it if
/// its branch is taken.
pub fn gather(source: &[u8], options: &[u8], headers: &[Header]) -> Result<Bundle, Error> {
    let options = options::Options::parse(options);
    let graph = graph::Graph::explore(source, &options, headers)?;
    render::bundle(&graph, &options)
}
