//! `farcl run`.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use farcl_tests::{
    Driver, Run, Server, Signal, descendants, farcl_program, farcl_run, is_running, isolated, send_signal,
    wait_until,
};
use tempfile::TempDir;

use crate::role::{KEEP_WORKING, Role, USE_EVERY_PLATFORM, ready, remote_and_local};

#[test]
fn arguments_output_and_exit_status_pass_through() {
    let server = Server::start(Driver::Pocl);
    let script = r#"echo "$1"; echo "$2" >&2; exit 37"#;
    let outcome = server.command("sh").args(["-c", script, "sh", "two words", "--server"]).run();
    assert_eq!(
        (outcome.status.code(), &*outcome.stdout, &*outcome.stderr),
        (Some(37), "two words\n", "--server\n")
    );
}

#[test]
fn every_byte_of_stdin_reaches_the_program_with_or_without_a_private_server() {
    let input: String = (0..300).map(|line| format!("line {line}\n")).collect();
    let server = Server::start(Driver::Pocl);
    for urls in [&[server.url()][..], &[]] {
        let mut program = Role("process", "copy_stdin_to_stdout").at(urls).envs(Driver::Pocl.env()).start();
        program.send(&input);
        assert_eq!(program.finish().success(), input);
    }
}

#[test]
fn signals_reach_the_program_with_or_without_a_private_server() {
    let server = Server::start(Driver::Pocl);
    for urls in [&[server.url()][..], &[]] {
        for signal in [Signal::HUP, Signal::INT, Signal::TERM, Signal::USR1] {
            let mut program = ready(Role("process", "exit_on_a_signal").at(urls).envs(Driver::Pocl.env()));
            send_signal(program.pid(), signal);
            let outcome = program.finish();
            assert_eq!(outcome.status.code(), Some(signal.as_raw()), "{outcome}");
        }
    }
}

#[test]
fn death_by_a_signal_shows_as_it_would_in_a_shell() {
    let server = Server::start(Driver::Pocl);
    let status = server.command("sh").args(["-c", "kill -KILL $$"]).run().status;
    assert_eq!(status.code().or(status.signal().map(|signal| 128 + signal)), Some(137));
}

#[test]
fn a_missing_program_is_named() {
    let outcome = Server::start(Driver::Pocl).command("no-such-program").run();
    assert!(!outcome.status.success() && outcome.stderr.contains("no-such-program"), "{outcome}");
}

#[test]
fn with_no_server_a_private_one_is_announced_and_ends_with_the_program() {
    let mut program = ready(KEEP_WORKING.at(&[]).envs(Driver::Pocl.env()));
    let family = descendants(program.pid());
    let outcome = program.finish();
    outcome.success();
    let lines: Vec<&str> = outcome.stderr.lines().collect();
    assert!(matches!(lines[..], [line] if line.contains("private server")), "{outcome}");
    wait_until("the private server is gone", || !family.iter().copied().any(is_running));
}

#[test]
fn a_configured_server_is_used_instead_of_a_private_one() {
    let server = Server::start(Driver::Pocl);
    let outcome = KEEP_WORKING.at(&[]).env("FARCL_SERVERS", server.url()).run();
    outcome.success();
    assert_eq!(outcome.stderr, "");
    assert_eq!(server.launches(), 2);
}

#[test]
fn the_command_needs_no_library_beside_it() {
    let server = Server::start(Driver::Pocl);
    // A link in the same file system: a copy could still be open for writing in another test's fork.
    let folder = TempDir::new_in(farcl_program().parent().unwrap()).unwrap();
    let installed = folder.path().join("farcl");
    fs::hard_link(farcl_program(), &installed).unwrap();
    let mut command = USE_EVERY_PLATFORM.with(|program| {
        let mut command = isolated(&installed);
        command.args(farcl_run(&[server.url()], program).get_args()).env_remove("LD_LIBRARY_PATH");
        command
    });
    assert_eq!(remote_and_local(&command.run()), (1, 0));
}
