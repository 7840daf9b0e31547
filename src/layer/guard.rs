//! Keeps a panic of ours away from the program.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use crate::log::Log;

/// Runs our own work, and gives `None` if it panics.
pub fn guarded<T>(log: &Log, step: &str, work: impl FnOnce() -> T) -> Option<T> {
    // The hook belongs to this library's own copy of std. The default one writes to stderr unguarded.
    static SILENCE_PANICS: Once = Once::new();
    let attempt = catch_unwind(AssertUnwindSafe(|| {
        SILENCE_PANICS.call_once(|| std::panic::set_hook(Box::new(|_| {})));
        #[cfg(feature = "inject-panics")]
        assert!(
            !std::env::var("INJECT_PANIC").is_ok_and(|place| place == step),
            "injected"
        );
        work()
    }));
    let report = |panic: Box<dyn std::any::Any + Send>| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let message = format_args!(
            "internal error in the {step} ({}); the call goes through unchanged",
            cause.unwrap_or("?")
        );
        let _ = catch_unwind(AssertUnwindSafe(|| log.error(message)));
    };
    attempt.map_err(report).ok()
}
