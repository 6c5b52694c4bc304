//! The C preprocessor is the oracle: a bundle, alone in a folder, must preprocess as its original tree does.

mod bounds;
mod computed;
mod files;
mod options;
mod random;
mod tree;
