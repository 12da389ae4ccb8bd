//! Which versions of Keycloak are supported.

use serde::Deserialize;
use states::Version;

use super::{Error, Path, Server};

const OLDEST: Version = Version::new(26, 5, 0);

/// Returns a message for people if this version is too old.
pub fn too_old(version: Version) -> Option<String> {
    (version < OLDEST)
        .then(|| format!("Keycloak {version} is older than {OLDEST}, the oldest that the operator supports."))
}

/// The only part of the large server info that is parsed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ServerInfo {
    system_info: SystemInfo,
}

#[derive(Deserialize)]
struct SystemInfo {
    version: String,
}

/// Explains a refused read. A read sends no value that could be wrong, so a server that is too old is the likely cause.
pub async fn explain_read(server: &Server, error: Error) -> Error {
    if matches!(error, Error::Refused { status: 400 | 404 | 405 | 500, .. })
        && let Ok(info) = server.get::<ServerInfo>(&Path::default().at("admin/serverinfo")).await
        && let Some(why) = Version::parse(&info.system_info.version).and_then(too_old)
    {
        return Error::TooOld(why);
    }
    error.of_a_read()
}
