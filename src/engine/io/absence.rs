//! Confirms that a realm or a client does not exist. A 404 alone is no proof, since a gateway may send it.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::engine::model::address::Address;
use crate::engine::model::live::Live;
use crate::engine::safety::ownership::Claim;
use crate::keycloak::{Error, Path, Server};

fn contradiction(what: impl std::fmt::Display) -> Error {
    Error::BadReply(format!("its replies disagree on whether the {what} exists"))
}

/// `None` if a read below `realm` got 404 because there is no such realm.
pub(super) async fn unless_realm_is_gone<T>(
    server: &Server,
    realm: &str,
    read: Result<T, Error>,
) -> Result<Option<T>, Error> {
    match read {
        Err(error) if error.is_status(404) => confirm_no_realm(server, realm).await.map(|()| None),
        read => read.map(Some),
    }
}

pub async fn confirm_no_realm(server: &Server, realm: &str) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Listed {
        realm: String,
    }
    // Only a list that Keycloak has really sent has the master realm.
    let all: Vec<Listed> = server.get(&Path::realms().with("briefRepresentation", "true")).await?;
    let is_absent = !all.is_empty() && all.iter().all(|listed| listed.realm != realm);
    if is_absent { Ok(()) } else { Err(contradiction(format!("realm {realm:?}"))) }
}

/// Asks for the client by its clientId, to confirm a deletion or its absence from the list of all clients.
pub async fn confirm_no_client(server: &Server, live: &Live, Claim { root, .. }: &Claim) -> Result<(), Error> {
    if !live.has(&Address::REALM) {
        return Ok(());
    }
    let found: Vec<IgnoredAny> = server.get(&live.at("clients").with("clientId", root.name())).await?;
    if found.is_empty() { Ok(()) } else { Err(contradiction(root)) }
}
