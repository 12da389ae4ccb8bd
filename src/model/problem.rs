//! What keeps a realm or a client from being in step.

use super::address::Address;

/// The reasons of the `Ready` condition of realms and clients. Of several, the last counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
pub enum Reason {
    Synced,
    Paused,
    WaitingForInstance,
    WaitingForRealm,
    MissingReference,
    MissingSecret,
    Unreachable,
    Denied,
    ApiError,
    InvalidSpec,
    NotGranted,
    Conflict,
    Refused,
    NotKept,
    RotationUnavailable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Reason::InvalidSpec, message)
    }

    pub fn missing(target: &Address) -> Self {
        Self::new(Reason::MissingReference, format!("{target} does not exist. Declare it, or correct the name."))
    }

    #[must_use]
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}
