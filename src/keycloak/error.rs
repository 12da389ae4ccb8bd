//! What can go wrong in a call.

use reqwest::StatusCode;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// No answer, or one that is not Keycloak's.
    #[error("Keycloak does not answer: {0}")]
    Unreachable(String),
    /// The credentials do not work.
    #[error("Keycloak refuses the login: {0}")]
    Denied(String),
    /// Keycloak did not take this one request.
    #[error("Keycloak answers {status}: {message}")]
    Refused { status: u16, message: String },
}

impl Error {
    /// Without serde's message, which could quote a secret from the body.
    pub fn unexpected_reply() -> Self {
        Self::Unreachable("the reply is not the JSON expected".to_owned())
    }

    pub fn is_status(&self, code: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == code)
    }

    /// Keycloak answers some bad values with 500. A read holds none, so there the server is at fault.
    pub fn of_a_read(self) -> Self {
        if self.is_status(500) { Self::Unreachable("the reply is 500. Check its database".to_owned()) } else { self }
    }

    /// Only Keycloak's own error fields are quoted. A 404 from a proxy must not pass for "already gone".
    pub(super) fn of_reply(status: StatusCode, body: &[u8]) -> Self {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let said = ["errorMessage", "error_description", "error"].iter().find_map(|field| json[field].as_str());
        match (status.as_u16(), said) {
            (code @ (400..=428 | 500), Some(message)) => {
                let field = json["field"].as_str().map(|field| format!(" in {field}")).unwrap_or_default();
                Self::Refused { status: code, message: format!("{message}{field}") }
            }
            (code @ (400 | 401 | 403 | 409), None) if body.is_empty() => {
                Self::Refused { status: code, message: status.canonical_reason().unwrap_or_default().to_owned() }
            }
            _ => Self::Unreachable(format!("the reply is {status}")),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        Self::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keycloaks_own_404_means_missing() {
        assert!(Error::of_reply(StatusCode::NOT_FOUND, br#"{"error":"Realm not found."}"#).is_status(404));
        for body in ["<html>Not Found</html>", ""] {
            assert!(matches!(Error::of_reply(StatusCode::NOT_FOUND, body.as_bytes()), Error::Unreachable(_)));
        }
    }

    #[test]
    fn an_overloaded_server_counts_as_unreachable() {
        for status in [StatusCode::TOO_MANY_REQUESTS, StatusCode::BAD_GATEWAY, StatusCode::SERVICE_UNAVAILABLE] {
            assert!(matches!(Error::of_reply(status, br#"{"error":"busy"}"#), Error::Unreachable(_)));
        }
    }
}
