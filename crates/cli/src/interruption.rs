//! Stopping a training run soon after Ctrl-C, SIGTERM or SIGHUP, however long its steps are.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::wording::worded;
use linkwise::train::Saving;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::tell;

const LOOK_EVERY: Duration = Duration::from_millis(50);

/// While it lives, a signal gives the run a moment to save and end by itself, and then ends the process.
pub struct Interruption {
    has_come: Arc<AtomicBool>,
    is_over: Arc<AtomicBool>,
}

impl Interruption {
    pub fn watch(saving: Saving, checkpoint: &Path) -> std::io::Result<Self> {
        let own = Self { has_come: Arc::default(), is_over: Arc::default() };
        for signal in BTreeSet::from_iter([SIGINT, SIGTERM].into_iter().chain(crate::signals::watched())) {
            signal_hook::flag::register(signal, own.has_come.clone())?;
        }
        crate::signals::hand_over();
        let has_come = own.has_come.clone();
        let is_over = own.is_over.clone();
        let checkpoint = checkpoint.to_owned();
        std::thread::Builder::new().spawn(move || {
            while !has_come.load(Ordering::Relaxed) && !is_over.load(Ordering::Relaxed) {
                std::thread::sleep(LOOK_EVERY);
            }
            std::thread::sleep(Saving::GRACE);
            let _no_more_saves = saving.wait();
            if !is_over.load(Ordering::Relaxed) {
                let checkpoint = checkpoint.is_file().then_some(checkpoint);
                tell(format_args!("error: {}", worded(&linkwise::Error::Interrupted { checkpoint })));
                linkwise::graph::abandon_outputs();
                std::process::exit(1);
            }
        })?;
        Ok(own)
    }

    pub fn has_come(&self) -> bool {
        self.has_come.load(Ordering::Relaxed)
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}
