//! Realms and clients: from a spec and Keycloak's replies to the requests that bring the two in step.
//!
//! Both sides are put in one shape and cut into objects, so one comparison serves reconciling, drift checks and `plan`.
//! Each folder imports only those before it: `model`, `kinds`, `sync`, `client`, `safety`, `reconcile`, `io`.
//! Only `io` does I/O.

pub mod client;
pub mod io;
pub mod kinds;
pub mod model;
pub mod reconcile;
pub mod safety;
pub mod sync;
#[cfg(test)]
mod tests;
