//! Libraries that panic on damaged files.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread, now, would come from the parser of a damaged file and end as an error.
///
/// Rust calls the panic hook even for a panic that is caught, and the usual hook prints it. The hook is the program's,
/// so this library leaves it alone. A program that wants no such noise asks this in a hook of its own:
///
/// ```
/// let earlier = std::panic::take_hook();
/// std::panic::set_hook(Box::new(move |panic| {
///     if !linkwise_graph::panic_becomes_error() {
///         earlier(panic);
///     }
/// }));
/// ```
pub fn panic_becomes_error() -> bool {
    IS_GUARDED.get()
}

/// The result of a call, or the cause of its failure. A panic is such a failure.
pub(super) fn guarded<T, Cause: Display>(call: impl FnOnce() -> Result<T, Cause>) -> Result<T, String> {
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(was_guarded);
    match outcome {
        Ok(result) => result.map_err(|cause| cause.to_string()),
        Err(_) => Err("it is damaged or uses an unusual feature".into()),
    }
}
