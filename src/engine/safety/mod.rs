//! What a resource may change and remove.

pub mod conditions;
pub mod deletion;
pub mod grant;
pub mod loss;
pub mod ownership;
pub mod references;
pub mod removal;
pub mod undeclared;
pub mod warnings;
pub mod weakening;
