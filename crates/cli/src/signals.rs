//! Ending at once on Ctrl-C, SIGTERM or SIGHUP, with no unfinished file left.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_HANDED_OVER: AtomicBool = AtomicBool::new(false);

/// Leaves the signals to a command that has work to save, and has begun to watch for them itself.
pub fn hand_over() {
    IS_HANDED_OVER.store(true, Ordering::SeqCst);
}

/// The signals that end a job. One that the parent ignores, as `nohup` and a script's `&` do, must stay ignored.
#[cfg(unix)]
pub fn watched() -> Vec<c_int> {
    use std::io::IsTerminal;

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    match ignored_mask() {
        Some(mask) => [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|signal| mask & (1 << (signal - 1)) == 0).collect(),
        // Without the mask, a terminal is the sign of a job in the foreground: a script's `&` takes it away.
        None if io::stdin().is_terminal() => vec![SIGINT, SIGTERM],
        None => vec![SIGTERM],
    }
}

#[cfg(not(unix))]
pub fn watched() -> Vec<c_int> {
    Vec::new()
}

/// A bit for each ignored signal, the lowest for signal 1. Only Linux tells.
#[cfg(unix)]
fn ignored_mask() -> Option<u128> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u128::from_str_radix(mask.trim(), 16).ok()
}

/// From now on, a [watched] signal removes this process's temporary files, and then ends it as the signal alone would have.
#[cfg(unix)]
pub fn clean_up_and_end_on_signal() -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new(watched())?;
    let watch = move || {
        let Some(signal) = signals.forever().find(|_| !IS_HANDED_OVER.load(Ordering::SeqCst)) else { return };
        linkwise::graph::abandon_outputs();
        // A shell stops its loop or script only if the command dies of the signal.
        _ = signal_hook::low_level::emulate_default_handler(signal);
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(watch).map(drop)
}

/// Here Ctrl-C ends the process by itself, and the next run clears its temporary files.
#[cfg(not(unix))]
pub fn clean_up_and_end_on_signal() -> io::Result<()> {
    Ok(())
}
