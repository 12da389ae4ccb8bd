//! Asks Keycloak what a comparison cannot know: what its removals destroy, and what the server has installed.

use serde::Deserialize;
use tokio::sync::OnceCell;

use super::pages;
use crate::api::Key;
use crate::engine::model::address::Address;
use crate::engine::model::change::Change;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::reconcile::declaration::Declaration;
use crate::engine::reconcile::plan;
use crate::engine::reconcile::plan::DryRun;
use crate::engine::safety::loss;
use crate::engine::safety::loss::{MAX_COUNTED, Usernames};
use crate::engine::safety::ownership::Claim;
use crate::engine::safety::references;
use crate::engine::safety::references::ServerInfo;
use crate::engine::sync::diff::Diff;
use crate::keycloak::{Error, Path, Server};

const USERS_IN_A_PAGE: usize = 1000;

pub struct Inspector<'a> {
    server: &'a Server,
    /// Read when first needed, since it is large.
    info: OnceCell<ServerInfo>,
    no_info: ServerInfo,
}

impl<'a> Inspector<'a> {
    pub fn new(server: &'a Server) -> Self {
        Self { server, info: OnceCell::new(), no_info: ServerInfo::default() }
    }

    pub fn server_info(&self) -> &ServerInfo {
        self.info.get().unwrap_or(&self.no_info)
    }

    /// Makes each removal say what it destroys, and `server_info` cover the writes.
    pub async fn inspect(&self, diff: &mut Diff, declaration: &Declaration, live: &Live) -> Result<(), Error> {
        if references::need_server_info(&diff.writes) {
            let path = Path::default().at("admin/serverinfo");
            self.info.get_or_try_init(|| self.server.get(&path)).await?;
        }
        self.weigh(diff, &declaration.desired, &declaration.inventory, live).await
    }

    async fn weigh(&self, diff: &mut Diff, desired: &Desired, inventory: &Inventory, live: &Live) -> Result<(), Error> {
        let mut exposures = loss::exposures(diff, desired, inventory, live);
        for removal in &mut diff.removals {
            let Some(exposure) = exposures.remove(&removal.address) else { continue };
            let mut listed = Vec::new();
            for list in exposure.lists() {
                listed.push(self.usernames(list).await?);
            }
            removal.destroys = exposure.describe(listed);
        }
        Ok(())
    }

    async fn usernames(&self, list: &Path) -> Result<Usernames, Error> {
        #[derive(Deserialize)]
        struct Named {
            username: String,
        }
        match pages::at_least(
            self.server,
            &list.clone().with("briefRepresentation", "true"),
            USERS_IN_A_PAGE,
            MAX_COUNTED,
        )
        .await
        {
            Ok(users) => {
                Ok(users.iter().map(|user| Some(serde_json::from_str::<Named>(user.get()).ok()?.username)).collect())
            }
            Err(Error::Refused { .. } | Error::BadReply(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// The removal of each of these objects of a client that is being deleted, with what it destroys.
pub async fn removals(
    server: &Server,
    live: &Live,
    client: &Address,
    objects: &[Address],
) -> Result<Vec<Change>, Error> {
    let mut diff = Diff { removals: objects.iter().map(Change::remove).collect(), ..Diff::default() };
    Inspector::new(server).weigh(&mut diff, &Desired::default(), &marks::inventory_of(live, client), live).await?;
    Ok(diff.removals)
}

/// One for each declaration. `server` is `None` if it is yet to be made.
pub async fn dry_run(
    server: Option<&Server>,
    mut live: Live,
    realm: &Claim,
    declarations: &mut [Declaration],
    claims: impl Fn(&Key, &Address) -> bool,
) -> Result<Vec<DryRun>, Error> {
    let mut compared = plan::compare(&mut live, realm, declarations, claims, jiff::Timestamp::now().as_second());
    let Some(inspector) = server.map(Inspector::new) else {
        return Ok(plan::conclude(&live, declarations, compared, &ServerInfo::default()));
    };
    for (declaration, (_, diff)) in declarations.iter().zip(&mut compared) {
        inspector.inspect(diff, declaration, &live).await?;
    }
    Ok(plan::conclude(&live, declarations, compared, inspector.server_info()))
}
