//! The address at which admins log in.

use reqwest::Method;
use serde_json::Value;

use super::{Error, Path, Server};

const FRONTEND_URL: &str = "frontendUrl";
/// Records the `frontendUrl` that the operator set, so that a value set by a person is left alone.
const MARK: &str = "k8s.bnerd.com/frontend-url";

/// Keycloak sends an admin to the public host for the login, unless the master realm has an address of its own.
pub async fn set_master_url(server: &Server, url: Option<&str>) -> Result<(), Error> {
    let path = Path::realm("master");
    let mut realm: Value = server.get(&path).await?;
    let Some(attributes) = realm["attributes"].as_object_mut() else { return Ok(()) };
    let text = |name| attributes.get(name).and_then(Value::as_str).filter(|text| !text.is_empty());
    let is_a_persons = text(FRONTEND_URL).is_some() && text(FRONTEND_URL) != text(MARK);
    if is_a_persons || text(FRONTEND_URL) == url {
        return Ok(());
    }
    for name in [FRONTEND_URL, MARK] {
        attributes.remove(name);
        attributes.extend(url.map(|url| (name.to_owned(), url.into())));
    }
    server.call(Method::PUT, &path, Some(&realm)).await.map(drop)
}
