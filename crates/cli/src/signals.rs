//! Ending at once on Ctrl-C or SIGTERM, with no unfinished file left.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_HANDED_OVER: AtomicBool = AtomicBool::new(false);

/// Leaves the signals to a command that has work to save, and has begun to watch for them itself.
pub fn hand_over() {
    IS_HANDED_OVER.store(true, Ordering::SeqCst);
}

/// From now on, either signal removes this process's temporary files, and then ends it as the signal alone would have.
#[cfg(unix)]
pub fn clean_up_and_end_on_signal() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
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
