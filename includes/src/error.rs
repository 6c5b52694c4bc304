//! The bounds on a program's includes, and what exceeding each is called.

pub const MAX_BYTES: usize = 64 << 20;
pub const MAX_FILES: usize = 4096;
/// Clang's own limit.
pub const MAX_DEPTH: usize = 200;
/// For one directive: the combinations of macro definitions that are tried.
pub const MAX_COMBINATIONS: usize = 4096;
/// For one program: the bytes of tokens and bookkeeping that macro expansion may produce.
pub const MAX_EXPANSION: usize = 16 << 20;
pub const MAX_MACRO_NESTING: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{file}: the included files come to more than {} MiB", MAX_BYTES >> 20)]
    TooLarge { file: String },
    #[error("{file}: the program includes more than {MAX_FILES} files")]
    TooManyFiles { file: String },
    #[error("{file}: includes are nested more than {MAX_DEPTH} deep")]
    TooDeep { file: String },
    #[error("{file}:{line}: the macros that name this include expand too far")]
    ExpansionTooLarge { file: String, line: usize },
    #[error(
        "{file}:{line}: the macros that name this include have more than {MAX_COMBINATIONS} combinations of \
         definitions"
    )]
    TooManyCombinations { file: String, line: usize },
}

pub fn lossy(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
