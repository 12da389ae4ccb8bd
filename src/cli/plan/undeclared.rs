//! `plan --undeclared`.

use std::io::Write;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context as _, anyhow, bail, ensure};

use super::Planner;
use super::report::PlanOutput;
use crate::api::Key;
use crate::cli::export;
use crate::controller::realm::{prepare, realm_key};
use crate::engine::io::metadata::MetadataCache;
use crate::engine::io::read;
use crate::engine::model::address::Address;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;

use crate::engine::reconcile::declaration::realm_name;
use crate::engine::reconcile::everything;

impl Planner<'_> {
    /// Prints what is undeclared in each realm that the files or their clients name.
    /// `refused` has the manifests that could not be read.
    pub(super) async fn print_undeclared(&self, refused: &PlanOutput) -> anyhow::Result<ExitCode> {
        if let Some((entry, problem)) = refused.resources.iter().find_map(|it| Some((it, it.problems.first()?))) {
            bail!("{} {}: {problem}", entry.kind, entry.name);
        }
        let (realms, mut texts) = (self.given.realm_keys(), Vec::new());
        ensure!(!realms.is_empty(), "the input holds no KeycloakRealm or KeycloakClient");
        for key in realms {
            texts.push(self.undeclared(&key).await.with_context(|| format!("KeycloakRealm {key}"))?);
        }
        write!(std::io::stdout(), "{}", texts.concat())?;
        if texts.iter().all(String::is_empty) {
            eprintln!("Nothing is undeclared.");
            return Ok(ExitCode::SUCCESS);
        }
        Ok(ExitCode::from(2))
    }

    /// Empty if there is nothing.
    async fn undeclared(&self, key: &Key) -> anyhow::Result<String> {
        let (context, realm) = (self.manifests.context, self.realm_resource(key).await?);
        let spec = realm.spec.as_ref().map_err(|why| anyhow!("{why}"))?;
        ensure!(!spec.manages_only_clients(), "with manage: Clients, the realm is someone else's");
        let connection = self.connect(key, spec).await?.context("its instance does not exist yet")?;
        let name = realm_name(key, spec);
        let (document, unseen) =
            read::document(&connection.server, name, &[]).await?.context("it is not in Keycloak yet")?;
        unseen
            .iter()
            .for_each(|(kind, role)| eprintln!("note: without the role {role}, the kind {kind} is not checked"));

        let mut prepared = vec![prepare::realm(context, &realm).await?];
        for client in self.given.clients.values().filter(|client| realm_key(client) == *key) {
            prepared.push(prepare::client(context, client, spec).await?);
        }
        let mut declarations =
            prepared.into_iter().collect::<Result<Vec<_>, _>>().map_err(|problem| anyhow!(problem.message))?;
        MetadataCache::default().fill_in(&connection.server, &mut declarations[0].desired).await;
        let live = Rc::new(Live::new(name, document.clone()));
        let claimed = self.claimed(&live, live.children(&Address::REALM, Kind::Client)).await?;
        let found = everything::find(&live, &Vec::from_iter(&declarations), &|_, root| claimed.contains(root));
        export::undeclared(key, document, &found)
    }
}
