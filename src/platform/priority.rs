//! Lowers a thread's priority, and that of the threads which it starts. Only Linux has one for each thread.

/// For work that must keep up, but not at the cost of requests.
pub fn yield_to_requests() {
    lower_by(5);
}

/// For work that can wait for a free core.
pub fn become_idle_worker() {
    lower_by(19);
}

#[cfg(target_os = "linux")]
fn lower_by(steps: i32) {
    if let Err(error) = rustix::process::nice(steps) {
        tracing::debug!(%error, "cannot lower a thread's priority");
    }
}

#[cfg(not(target_os = "linux"))]
fn lower_by(_: i32) {}
