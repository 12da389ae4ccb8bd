//! Passes bytes between a client and a server.

use std::io;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep};

use super::{Holder, LEAVING_TIME, Phase};

/// A turn ends with the server's first answer, or after this long.
const LONGEST_TURN: Duration = Duration::from_secs(2);
/// Silence does not prove that no request is under way, since a server also sends what is no answer, such as the
/// session tickets of TLS. So a connection is only closed when the holder is about to end, in a pause after an answer.
const CLOSE_AFTER: Duration = LEAVING_TIME.saturating_sub(Duration::from_secs(15));
const PAUSE: Duration = Duration::from_millis(10);

pub(super) async fn splice(
    holder: &Holder,
    mut client: TcpStream,
    mut server: TcpStream,
    turn: Option<SemaphorePermit<'_>>,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    let turn = Mutex::new(turn);
    // `None` while the client waits for an answer.
    let answered_at = Mutex::new(None);
    let requests = async {
        pass(from_client, to_server, || *answered_at.lock() = None).await?;
        std::future::pending().await
    };
    let answers = pass(from_server, to_client, || {
        *answered_at.lock() = Some(Instant::now());
        turn.lock().take();
        holder.phase.send_if_modified(|phase| {
            let is_proof = *phase == Phase::Proving;
            *phase = if is_proof { Phase::Holding } else { *phase };
            is_proof
        });
    });
    let limits = async {
        sleep(LONGEST_TURN).await;
        turn.lock().take();
        holder.reach(Phase::Leaving).await;
        sleep(CLOSE_AFTER).await;
        while answered_at.lock().is_none_or(|at| at.elapsed() < PAUSE) {
            sleep(PAUSE / 5).await;
        }
        Ok(())
    };
    tokio::select! {
        biased;
        end = requests => end,
        end = answers => end,
        end = limits => end,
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
