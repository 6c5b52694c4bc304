//! Standing between a program and whoever signals it.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{mem, ptr};

use libc::c_int;

const FORWARDED: [c_int; 7] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the child's id was known.
static EARLY: AtomicI32 = AtomicI32::new(0);

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`, and `kill` is async-signal-safe.
    unsafe {
        match CHILD.load(SeqCst) {
            0 => EARLY.store(signal, SeqCst),
            // A terminal signals the whole process group, so the program has had this one.
            _ if (*info).si_code == libc::SI_KERNEL && signal != libc::SIGHUP => {}
            child if child > 0 => _ = libc::kill(child, signal),
            _ => {}
        }
    }
}

/// Runs the program to its end, and passes it the signals that this process gets.
pub async fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: the structs are plain data, and the handler and the hook make only async-signal-safe calls.
    unsafe {
        for signal in FORWARDED {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &raw mut action);
            // What `nohup` has this process ignore, the program must inherit as ignored.
            if action.sa_sigaction != libc::SIG_IGN {
                (action.sa_sigaction, action.sa_flags) =
                    (forward as *const () as usize, libc::SA_SIGINFO | libc::SA_RESTART);
                libc::sigaction(signal, &raw const action, ptr::null_mut());
            }
        }
        // SIGKILL cannot be passed on, so the kernel does it.
        command.pre_exec(|| {
            Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?)
        });
    }
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, SeqCst);
    // SAFETY: it only sends a signal, which for 0 is none.
    unsafe { libc::kill(child.id() as i32, EARLY.load(SeqCst)) };
    let status = tokio::task::spawn_blocking(move || child.wait()).await?;
    CHILD.store(-1, SeqCst);
    status
}

/// Ends this process as a signal ended the program, without a core file of its own.
pub fn die_of(signal: c_int) {
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    // SAFETY: both calls take only numbers.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
