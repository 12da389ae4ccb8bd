//! Which versions of Keycloak are supported.

use serde::Deserialize;
use states::Version;

use super::{Error, Path, Server};

const OLDEST: Version = Version::new(26, 5, 0);

/// A message for people, if this version is not.
pub fn too_old(version: Version) -> Option<String> {
    (version < OLDEST)
        .then(|| format!("Keycloak {version} is older than {OLDEST}, the oldest that the operator supports."))
}

/// The rest of it is large.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ServerInfo {
    system_info: SystemInfo,
}

#[derive(Deserialize)]
struct SystemInfo {
    version: String,
}

/// A read holds no value that could be wrong. So where one is refused, the server's age is the likelier cause.
pub async fn explain_read(server: &Server, error: Error) -> Error {
    if matches!(error, Error::Refused { status: 400 | 404 | 405 | 500, .. })
        && let Ok(info) = server.get::<ServerInfo>(&Path::default().at("admin/serverinfo")).await
        && let Some(why) = Version::parse(&info.system_info.version).and_then(too_old)
    {
        return Error::TooOld(why);
    }
    error.of_a_read()
}
