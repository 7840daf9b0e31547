//! Keeps a panic of ours away from the program.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use crate::system::log::Log;

/// Runs our own work. If it panics, this logs the `step` and gives `None`.
pub fn guarded<T>(log: &Log, step: &str, work: impl FnOnce() -> T) -> Option<T> {
    let attempt = catch_unwind(AssertUnwindSafe(|| {
        silence_panics();
        #[cfg(feature = "inject-panics")]
        if crate::system::platform::variable("INJECT_PANIC").is_some_and(|place| place == step) {
            panic!("injected");
        }
        work()
    }));
    match attempt {
        Ok(outcome) => Some(outcome),
        Err(panic) => {
            report(log, step, panic.as_ref());
            None
        }
    }
}

/// The default hook writes to stderr, where a broken pipe would kill the program. The hook belongs to
/// this library's own copy of std, so a Rust program keeps its own.
fn silence_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| std::panic::set_hook(Box::new(|_| {})));
}

fn report(log: &Log, step: &str, panic: &(dyn Any + Send)) {
    let cause = match panic.downcast_ref::<String>() {
        Some(text) => text.as_str(),
        None => panic.downcast_ref::<&str>().copied().unwrap_or("?"),
    };
    // It may have been the log that panicked.
    let _ = catch_unwind(AssertUnwindSafe(|| {
        log.unprompted().error(format_args!(
            "internal error in the {step} ({cause}); the call goes through unchanged"
        ));
    }));
}
