//! What can go wrong in a call.

use reqwest::StatusCode;
use serde_json::Value;

const MAX_QUOTED_BYTES: usize = 600;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// No answer, or one that is not Keycloak's.
    #[error("Keycloak does not answer: {0}")]
    Unreachable(String),
    /// This one request got no answer that can be used. Others may.
    #[error("Keycloak's answer cannot be used: {0}")]
    BadReply(String),
    /// A 429 or a 503 with `Retry-After`.
    #[error("Keycloak is busy, and asks to be left alone for {} s", .0.as_secs())]
    Busy(std::time::Duration),
    /// The credentials do not work.
    #[error("Keycloak refuses the login: {0}")]
    Denied(String),
    #[error("{0}")]
    TooOld(String),
    /// Keycloak did not take this one request.
    #[error("Keycloak answers {status}: {message}")]
    Refused { status: u16, message: String },
}

impl Error {
    /// The error for a reply that cannot be parsed. It omits serde's message, which could quote a secret.
    pub fn unexpected_reply() -> Self {
        Self::BadReply("the reply is not the JSON expected".to_owned())
    }

    pub fn too_large() -> Self {
        Self::BadReply("the reply is over the limit of 64 MiB or 2 million values".to_owned())
    }

    pub fn forbidden(role: &str) -> Self {
        Self::Refused { status: 403, message: format!("the account needs the role {role} in this realm") }
    }

    /// Too large or too slow, so that a smaller request may work.
    pub fn is_past_limit(&self) -> bool {
        matches!(self, Self::BadReply(_)) && *self != Self::unexpected_reply()
    }

    pub fn is_status(&self, code: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == code)
    }

    /// Turns a read's 500 into Unreachable. Keycloak answers some bad values with 500, but a read sends none.
    pub fn of_a_read(self) -> Self {
        if self.is_status(500) { Self::Unreachable("the reply is 500. Check its database".to_owned()) } else { self }
    }

    /// Only Keycloak's own error fields are quoted. A 404 from a proxy must not pass for "already gone".
    pub(super) fn of_reply(status: StatusCode, body: &[u8]) -> Self {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let several = json["errors"].as_array().into_iter().flatten();
        let said = [&json].into_iter().chain(several).filter_map(complaint).collect::<Vec<_>>().join(", ");
        let refused = |message: &str| Self::Refused {
            status: status.as_u16(),
            message: message[..message.floor_char_boundary(MAX_QUOTED_BYTES)].to_owned(),
        };
        match status.as_u16() {
            // Keycloak's own errors do not repeat their status.
            404 if !json["status"].is_null() => Self::Unreachable(format!("the reply is {status}, and not Keycloak's")),
            400..=428 | 500 if !said.is_empty() => refused(&said),
            400 | 409 => refused(status.canonical_reason().unwrap_or_default()),
            401 | 403 if body.is_empty() => refused(status.canonical_reason().unwrap_or_default()),
            _ => Self::Unreachable(format!("the reply is {status}")),
        }
    }
}

fn complaint(error: &Value) -> Option<String> {
    let message = ["errorMessage", "error_description", "error"].iter().find_map(|field| error[field].as_str())?;
    Some(error["field"].as_str().map_or(message.to_owned(), |field| format!("{message} in {field}")))
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        // One realm can be slow, as when its directory is down.
        if error.is_timeout() && !error.is_connect() { Self::BadReply(cause) } else { Self::Unreachable(cause) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keycloaks_own_404_means_missing() {
        assert!(Error::of_reply(StatusCode::NOT_FOUND, br#"{"error":"Realm not found."}"#).is_status(404));
        for body in ["<html>Not Found</html>", "", r#"{"status": 404, "error": "Not Found"}"#] {
            assert!(matches!(Error::of_reply(StatusCode::NOT_FOUND, body.as_bytes()), Error::Unreachable(_)));
        }
    }

    #[test]
    fn any_400_is_a_refusal_with_what_keycloak_says() {
        let several = r#"{"errors":[{"field":"email","errorMessage":"invalid-email"},{"field":"username","errorMessage":"short"}]}"#;
        for (body, message) in [(several, "invalid-email in email, short in username"), ("[]", "Bad Request")] {
            assert_eq!(
                Error::of_reply(StatusCode::BAD_REQUEST, body.as_bytes()),
                Error::Refused { status: 400, message: message.into() }
            );
        }
    }

    #[test]
    fn an_overloaded_server_counts_as_unreachable() {
        for status in [StatusCode::TOO_MANY_REQUESTS, StatusCode::BAD_GATEWAY, StatusCode::SERVICE_UNAVAILABLE] {
            assert!(matches!(Error::of_reply(status, br#"{"error":"busy"}"#), Error::Unreachable(_)));
        }
    }
}
