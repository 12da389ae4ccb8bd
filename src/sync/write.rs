//! Makes one change in Keycloak.

use reqwest::Method;
use serde_json::{Value, json};

use super::catalog::Catalog;
use super::snapshot::found;
use super::{Failure, route};
use crate::keycloak::{Error, Path, Reply, Server};
use crate::model::address::{Address, Kind};
use crate::model::change::{Action, Change};
use crate::model::live::Live;
use crate::model::problem::Problem;
use crate::model::{body, text};

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub server: &'a Server,
    pub live: &'a Live,
    pub catalog: &'a Catalog,
    /// The one object that will be updated, if it was read this moment.
    pub just_read: Option<&'a Value>,
}

impl<'a> Writer<'a> {
    pub fn new(server: &'a Server, live: &'a Live, catalog: &'a Catalog) -> Self {
        Self { server, live, catalog, just_read: None }
    }

    /// Takes out the edits that name something unknown. False if that leaves nothing to write.
    pub async fn vet(&self, change: &mut Change, problems: &mut Vec<Problem>) -> Result<bool, Error> {
        let (kind, count) = (change.address.kind(), change.edits.len());
        for edit in std::mem::take(&mut change.edits) {
            let flow = Address::top(Kind::Flow, text(&edit.new));
            let verdict = if kind.binds_flow(&edit.field) && !flow.name().is_empty() && !self.live.has(&flow) {
                Err(Problem::missing(&flow).into())
            } else {
                self.catalog.check(self.server, kind, &edit).await
            };
            match verdict {
                Ok(()) => change.edits.push(edit),
                Err(Failure::Held(problem)) => {
                    problems.push(problem.at(format!("{} ({})", change.address, edit.field)))
                }
                Err(Failure::Keycloak(error)) => return Err(error),
            }
        }
        // Something new waits whole: a client without its flow would let in those whom the flow keeps out.
        Ok(change.edits.len() == count || (change.action == Action::Update && !change.edits.is_empty()))
    }

    pub async fn write(&self, change: &Change) -> Result<(), Failure> {
        let (live, address) = (self.live, &change.address);
        if let Some(target) = address.target() {
            return self.link(change, &target).await;
        }
        match (address.kind(), change.action) {
            (Kind::ClientProfile, _) => self.in_list(change, "profiles").await,
            (Kind::ClientPolicy, _) => self.in_list(change, "policies").await,
            (Kind::Scope | Kind::Resource | Kind::Policy | Kind::Permission, _) => self.authorize(change).await,
            (_, Action::Remove) => self.delete(&route::item(live, address)?, None).await,
            (Kind::Flow, _) => self.flow(change).await,
            (Kind::Localization, _) => self.localize(change).await,
            (_, Action::Create) => self.create(address, &body::new(live, change)).await,
            (_, Action::Update) => self.update(change).await,
        }
    }

    pub async fn create(&self, address: &Address, body: &Value) -> Result<(), Failure> {
        self.send(Method::POST, &route::collection(self.live, address)?, body).await.map(drop)
    }

    pub(super) async fn update(&self, change: &Change) -> Result<(), Failure> {
        let path = route::item(self.live, &change.address)?;
        let stored = match self.just_read {
            Some(object) => object.clone(),
            None => self.server.get(&path).await?,
        };
        let body = body::overlay(self.live, change.address.kind(), stored, &change.edits);
        self.send(Method::PUT, &path, &body).await.map(drop)
    }

    async fn link(&self, change: &Change, target: &Address) -> Result<(), Failure> {
        let (path, body) = route::link(self.live, &change.address, target)?;
        match (change.action, &body) {
            (Action::Remove, Some(Value::String(alias))) => self.delete(&path.item(alias), None).await,
            (Action::Remove, _) => self.delete(&path, body.as_ref()).await,
            (_, Some(body)) => self.send(Method::POST, &path, body).await.map(drop),
            (_, None) => Ok(self.server.call(Method::PUT, &path, None).await.map(drop)?),
        }
    }

    async fn in_list(&self, change: &Change, field: &str) -> Result<(), Failure> {
        let path = route::collection(self.live, &change.address)?;
        let list = body::replace_in_list(self.live, change, &self.server.get::<Value>(&path).await?[field]);
        self.send(Method::PUT, &path, &json!({field: list})).await.map(drop)
    }

    async fn authorize(&self, change: &Change) -> Result<(), Failure> {
        let (address, object) = (&change.address, body::authorization(self.live, change));
        let list = match (change.action, address.kind()) {
            (Action::Remove, _) | (Action::Update, Kind::Resource) => {
                // An export has no ids for these.
                let all = route::collection(self.live, address)?;
                let reply = self.server.call(Method::GET, &all.at("search").with("name", address.name()), None).await?;
                let stored: Value = reply.json().unwrap_or_default();
                let Some(id) = stored["id"].as_str().or(stored["_id"].as_str()) else { return Ok(()) };
                return match change.action {
                    Action::Remove => self.delete(&all.item(id), None).await,
                    _ => self.send(Method::PUT, &all.item(id), &object).await.map(drop),
                };
            }
            (_, Kind::Scope) => "scopes",
            (_, Kind::Resource) => "resources",
            _ => "policies",
        };
        // The import takes references by name. It leaves a resource that exists alone, and sets the server's own fields.
        let path = route::item(self.live, &address.parent())?;
        let mut import: Value = self.server.get(&path).await?;
        import[list] = json!([object]);
        self.send(Method::POST, &path.at("import"), &import).await.map(drop)
    }

    async fn localize(&self, change: &Change) -> Result<(), Failure> {
        let path = route::collection(self.live, &change.address)?.item(change.address.name());
        for edit in change.edits.iter().filter(|edit| edit.new.is_null()) {
            self.delete(&path.item(edit.field.strip_prefix("texts.").unwrap_or_default()), None).await?;
        }
        match &body::new(self.live, change)["texts"] {
            texts if texts.as_object().is_some_and(|texts| !texts.is_empty()) => {
                self.send(Method::POST, &path, texts).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn send(&self, method: Method, path: &Path, body: &Value) -> Result<Reply, Failure> {
        Ok(self.server.call(method, path, Some(body)).await?)
    }

    pub(super) async fn delete(&self, path: &Path, body: Option<&Value>) -> Result<(), Failure> {
        Ok(found(self.server.call(Method::DELETE, path, body).await).map(drop)?)
    }
}
