//! What a resource may change and remove.

mod conditions;
pub mod deletion;
pub mod grant;
pub mod loss;
pub mod ownership;
pub mod references;
pub mod removal;
pub mod warnings;
