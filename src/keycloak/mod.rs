//! Keycloak's admin API. Nothing here knows of Kubernetes.

mod error;
mod limits;
mod master_realm;
mod path;
mod server;
mod service_client;
mod session;
mod support;
#[cfg(test)]
mod tests;
mod trust;

pub use error::Error;
pub use master_realm::set_master_url;
pub use path::Path;
pub use server::{Endpoint, MAX_REPLY_BYTES, Server, Servers, is_private};
pub use service_client::{
    ADMIN_API_SCOPE, can_log_in, check_access, ensure_service_client, log_out, remove_client, set_password,
};
pub use session::{Credentials, Tunnel};
pub use support::{explain_read, too_old};
pub use trust::Trust;
