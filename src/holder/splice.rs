//! Passes bytes between a client and a server, and finds a moment to close at which no request is under way.

use std::io;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::time::{Instant, sleep};

use super::{Holder, LEAVING_TIME, Phase};

/// A connection that has been quiet for this long after an answer is closed, as a server's idle timeout would.
const IDLE: Duration = Duration::from_secs(10);
/// Shortly before the holder must end, any pause after an answer has to do.
const PAUSE: Duration = Duration::from_millis(10);
const HURRY_AFTER: Duration = LEAVING_TIME.saturating_sub(Duration::from_secs(30));

pub(super) async fn splice(holder: &Holder, mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    // `None` while the client waits for an answer.
    let quiet_since = Mutex::new(Some(Instant::now()));
    let requests = async {
        pass(from_client, to_server, || *quiet_since.lock() = None).await?;
        std::future::pending().await
    };
    let answers = pass(from_server, to_client, || {
        *quiet_since.lock() = Some(Instant::now());
        holder.phase.send_if_modified(|phase| {
            let is_proof = *phase == Phase::Proving;
            *phase = if is_proof { Phase::Holding } else { *phase };
            is_proof
        });
    });
    let lull = async {
        holder.reach(Phase::Leaving).await;
        let hurry = Instant::now() + HURRY_AFTER;
        loop {
            let needed = if Instant::now() < hurry { IDLE } else { PAUSE };
            if quiet_since.lock().is_some_and(|since| since.elapsed() >= needed) {
                return Ok(());
            }
            sleep(needed / 5).await;
        }
    };
    tokio::select! {
        biased;
        end = requests => end,
        end = answers => end,
        end = lull => end,
    }
}

async fn pass(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, passed: impl Fn()) -> io::Result<()> {
    let mut buffer = vec![0; 4096];
    loop {
        match from.read(&mut buffer).await? {
            0 => return to.shutdown().await,
            length => to.write_all(&buffer[..length]).await?,
        }
        passed();
    }
}
