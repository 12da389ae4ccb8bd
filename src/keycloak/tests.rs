//! Versions of Keycloak that cannot be run in a test, with replies shaped by their source.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use parking_lot::Mutex;

use super::*;

/// Answers by the end of a path, and keeps a list of the writes.
async fn stand_in(replies: &'static [(&str, u16, &str)]) -> (Server, Arc<Mutex<Vec<String>>>) {
    let writes = Arc::<Mutex<Vec<String>>>::default();
    let noted = writes.clone();
    let answer = async move |request: Request| {
        let (method, path) = (request.method(), request.uri().path().trim_start_matches("/admin/realms/master/"));
        let (status, body) = match replies.iter().find(|(end, ..)| path.ends_with(end)) {
            _ if path.ends_with("/token") => (200, r#"{"access_token": "t", "expires_in": 60}"#),
            _ if method != "GET" => (204, ""),
            Some((_, status, body)) => (*status, *body),
            None => (404, r#"{"error": "HTTP 404 Not Found"}"#),
        };
        noted.lock().extend((status == 204).then(|| format!("{method} {path}")));
        (StatusCode::from_u16(status).unwrap(), body)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = Endpoint {
        url: format!("http://{}", listener.local_addr().unwrap()),
        login_realm: None,
        trust: Trust::System,
        tunnel: None,
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    (Server::new(&endpoint, Credentials::Client { id: "a".into(), secret: "b".into() }).unwrap(), writes)
}

#[tokio::test]
async fn on_27_the_service_client_gets_the_admin_scope_and_its_role() {
    let (server, writes) = stand_in(&[
        ("clients", 200, r#"[{"id": "c"}]"#),
        ("clients/c", 200, r#"{"id": "c", "serviceAccountUserId": "u"}"#),
        ("client-scopes", 200, r#"[{"id": "other", "name": "email"}, {"id": "s", "name": "kc-admin-api"}]"#),
        ("roles/admin", 200, r#"{"id": "r"}"#),
    ])
    .await;
    ensure_service_client(&server, "operator", "secret").await.unwrap();
    assert_eq!(writes.lock()[2..], ["PUT clients/c/default-client-scopes/s", "POST users/u/role-mappings/realm"]);
}

#[tokio::test]
async fn a_token_that_the_admin_api_does_not_take_points_at_the_scope() {
    let (server, _) = stand_in(&[("roles/admin", 401, r#"{"error": "HTTP 401 Unauthorized"}"#)]).await;
    assert!(matches!(check_access(&server).await, Err(Error::Denied(why)) if why.contains("kc-admin-api")));
}

#[tokio::test]
async fn a_read_that_an_old_server_refuses_is_put_down_to_its_age() {
    let refusal = || Error::Refused { status: 500, message: "unknown_error".into() };
    let (old, _) = stand_in(&[("serverinfo", 200, r#"{"systemInfo": {"version": "24.0.5"}}"#)]).await;
    let (current, _) = stand_in(&[("serverinfo", 200, r#"{"systemInfo": {"version": "26.5.0"}}"#)]).await;
    assert!(explain_read(&old, refusal()).await.to_string().starts_with("Keycloak 24.0.5 is older than 26.5.0"));
    assert!(matches!(explain_read(&current, refusal()).await, Error::Unreachable(_)));
}
