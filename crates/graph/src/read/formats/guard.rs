//! Libraries that panic on damaged files.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// The result of a call, or the cause of its failure. A panic is such a failure, and its message is not printed. Other
/// panics still reach the hook that was set before.
pub(super) fn guarded<T, Cause: Display>(call: impl FnOnce() -> Result<T, Cause>) -> Result<T, String> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                earlier(info);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(was_guarded);
    match outcome {
        Ok(result) => result.map_err(|cause| cause.to_string()),
        Err(_) => Err("it is damaged or uses an unusual feature".into()),
    }
}
