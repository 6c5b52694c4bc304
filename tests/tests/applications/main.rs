//! Real programs, unmodified: each runs natively and through a server over TLS, and must give the same result.
//!
//! Those that take minutes are ignored; `tests/run --slow` runs them.

/// Makes a test of `$check` for each CPU driver.
macro_rules! on_both_drivers {
    ($(#[$attribute:meta])* $check:ident) => {
        mod $check {
            #[test]
            $(#[$attribute])*
            fn pocl() {
                super::$check(farcl_tests::Driver::Pocl);
            }

            #[test]
            $(#[$attribute])*
            fn intel() {
                super::$check(farcl_tests::Driver::Intel);
            }
        }
    };
}

mod clinfo;
mod compute;
mod imaging;
mod side;
mod suites;
