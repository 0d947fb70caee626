//! `serve`.

use tokio_util::sync::CancellationToken;

use super::{Invocation, demo};
use crate::server::Server;

/// Turns the first SIGTERM or SIGINT into `stop`.
pub fn stop_on_signal(stop: CancellationToken) -> std::io::Result<()> {
    #[cfg(unix)]
    let mut terminations = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminations = tokio::signal::windows::ctrl_close()?;
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminations.recv() => {}
                _ = tokio::signal::ctrl_c() => {}
            }
            if stop.is_cancelled() {
                std::process::exit(1);
            }
            tracing::info!("stopping; a second signal ends the process at once");
            stop.cancel();
        }
    });
    Ok(())
}

pub async fn serve(run: &mut Invocation<'_>, is_demo: bool, stop: &CancellationToken) -> anyhow::Result<()> {
    let demo = if is_demo { Some(demo::prepare(&mut run.settings, &run.clock).await?) } else { None };
    let server = Server::start(run.settings.clone(), run.clock.clone()).await?;
    writeln!(run.output, "agentdex is listening on http://{}", server.address())?;
    if let Some(demo) = &demo {
        write!(run.output, "{}", demo.introduction(server.address(), !run.settings.read_key.is_empty()))?;
    }
    run.output.flush()?;
    tracing::info!(address = %server.address(), data = ?run.settings.data, version = env!("CARGO_PKG_VERSION"), "serving");
    stop.cancelled().await;
    server.shut_down().await
}
