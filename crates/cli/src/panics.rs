//! The process's panic hook.

use std::panic;
use std::sync::Once;

use linkwise::graph::panic_becomes_error;

/// Keeps a parser's panic on a damaged file from being printed, since an error tells of it. Every other panic still
/// reaches the hook that was set before.
pub fn hide_panics_of_damaged_files() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !panic_becomes_error() {
                earlier(panic);
            }
        }));
    });
}
