//! Asks Keycloak what a comparison cannot know: what its removals destroy, and what the server has installed.

use serde::Deserialize;
use tokio::sync::OnceCell;

use super::pages;
use crate::api::Key;
use crate::api::client::ClientSpec;
use crate::engine::model::address::Address;
use crate::engine::model::change::Change;
use crate::engine::model::descriptor::Loss;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::reconcile::declaration::Declaration;
use crate::engine::reconcile::plan;
use crate::engine::reconcile::plan::DryRun;
use crate::engine::safety::deletion;
use crate::engine::safety::loss;
use crate::engine::safety::loss::{MAX_COUNTED, Usernames};
use crate::engine::safety::ownership::Claim;
use crate::engine::safety::references;
use crate::engine::safety::references::ServerInfo;
use crate::engine::sync::diff::Diff;
use crate::keycloak::{Error, Path, Server};

const USERS_IN_A_PAGE: usize = 1000;
/// Keycloak only lists the consents of one user at a time.
const MAX_USERS_ASKED: usize = 500;

#[derive(Deserialize)]
struct User {
    #[serde(default)]
    id: String,
    username: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Consent {
    client_id: String,
    granted_client_scopes: Vec<String>,
}

pub struct Inspector<'a> {
    server: &'a Server,
    /// Read only when first needed, since the server info is large.
    info: OnceCell<ServerInfo>,
    no_info: ServerInfo,
    /// `None` if there are too many users to ask.
    consents: OnceCell<Option<Vec<(String, Consent)>>>,
}

impl<'a> Inspector<'a> {
    pub fn new(server: &'a Server) -> Self {
        Self { server, info: OnceCell::new(), no_info: ServerInfo::default(), consents: OnceCell::new() }
    }

    pub fn server_info(&self) -> &ServerInfo {
        self.info.get().unwrap_or(&self.no_info)
    }

    /// Fills in what each removal destroys, and reads the server info if a write names a theme or a provider.
    pub async fn inspect(&self, diff: &mut Diff, declaration: &Declaration, live: &Live) -> Result<(), Error> {
        if references::need_server_info(&diff.writes) {
            let path = Path::default().at("admin/serverinfo");
            self.info.get_or_try_init(|| self.server.get(&path)).await?;
        }
        self.count_losses(diff, &declaration.desired, &declaration.inventory, live).await
    }

    async fn count_losses(
        &self,
        diff: &mut Diff,
        desired: &Desired,
        inventory: &Inventory,
        live: &Live,
    ) -> Result<(), Error> {
        let mut exposures = loss::exposures(diff, desired, inventory, live);
        for removal in &mut diff.removals {
            let Some(exposure) = exposures.remove(&removal.address) else { continue };
            let mut answers = Vec::new();
            for question in exposure.questions() {
                answers.push(self.usernames(question, live).await?);
            }
            removal.destroys.extend(exposure.describe(answers));
        }
        Ok(())
    }

    async fn usernames(&self, loss: &Loss, live: &Live) -> Result<Usernames, Error> {
        Ok(match loss {
            Loss::Certain(_) => None,
            Loss::Users { list, .. } => {
                self.users(list, MAX_COUNTED).await?.map(|all| all.into_iter().map(|it| it.username).collect())
            }
            Loss::Consents(object) => {
                let is_for_it = |consent: &Consent| match object.kind() {
                    Kind::Client => consent.client_id == object.name(),
                    _ => consent.granted_client_scopes.iter().any(|scope| scope == object.name()),
                };
                let all = self.consents.get_or_try_init(|| self.all_consents(live)).await?.as_ref();
                all.map(|all| {
                    all.iter().filter(|(_, consent)| is_for_it(consent)).map(|(user, _)| user.clone()).collect()
                })
            }
        })
    }

    /// Lists users until there are `enough`. `None` if Keycloak refuses, or its reply cannot be read.
    async fn users(&self, list: &Path, enough: usize) -> Result<Option<Vec<User>>, Error> {
        let list = list.clone().with("briefRepresentation", "true");
        let mut listed = pages::at_least(self.server, &list, USERS_IN_A_PAGE.min(enough), enough).await;
        // An empty list allows a removal, so confirm it with a second request.
        if listed.as_ref().is_ok_and(Vec::is_empty) {
            listed = self.server.get(&list.with("max", "1")).await;
        }
        match listed {
            Ok(users) => Ok(users.iter().map(|user| serde_json::from_str(user.get()).ok()).collect()),
            Err(Error::Refused { .. } | Error::BadReply(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn all_consents(&self, live: &Live) -> Result<Option<Vec<(String, Consent)>>, Error> {
        let users = self.users(&live.at("users"), MAX_USERS_ASKED).await?;
        let Some(users) = users.filter(|users| users.len() <= MAX_USERS_ASKED) else { return Ok(None) };
        let mut all = Vec::new();
        for User { id, username } in users {
            let consents: Vec<Consent> = self.server.get(&live.at("users").item(&id).at("consents")).await?;
            all.extend(consents.into_iter().map(|consent| (username.clone(), consent)));
        }
        Ok(Some(all))
    }

    /// The changes for a client whose resource is deleted, and a sentence for each object that stays.
    pub async fn deletion_of(
        &self,
        spec: &ClientSpec,
        live: &Live,
        client: &Address,
    ) -> Result<(Vec<Change>, Vec<String>), Error> {
        let removals = deletion::with_belongings(live, client).iter().map(Change::remove).collect();
        let mut diff = Diff { removals, ..Diff::default() };
        self.count_losses(&mut diff, &Desired::default(), &marks::inventory_of(live, client), live).await?;
        Ok(deletion::of_client(spec, live, client, diff.removals))
    }
}

/// Returns the plan for each declaration, and writes nothing. `server` is `None` if it does not exist yet.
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
