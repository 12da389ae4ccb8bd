//! Keycloak's admin API. Nothing here knows of Kubernetes.

mod error;
mod path;
mod server;
mod service_client;
mod session;
mod trust;

pub use error::Error;
pub use path::Path;
pub use server::{Endpoint, MAX_REPLY_BYTES, Server, Servers};
pub use service_client::{ensure_service_client, remove_client};
pub use session::{Credentials, Tunnel};
pub use trust::Trust;
