//! Writes a flow. A changed one is built whole beside the old one and then swapped in, so no login sees half of it.

use reqwest::Method;
use serde_json::{Value, json};

use super::write::Writer;
use super::{Failure, route};
use crate::keycloak::Path;
use crate::model::address::{Address, Kind};
use crate::model::change::{Action, Change, Edit};
use crate::model::problem::Problem;
use crate::model::shape::{put, steps};
use crate::model::{body, items, text};

/// Ends the aliases of a flow that is being built, since aliases are unique in a realm.
const DRAFT: &str = " ~next";

impl Writer<'_> {
    pub(super) async fn flow(&self, change: &Change) -> Result<(), Failure> {
        let (live, address) = (self.live, &change.address);
        let flow = body::overlay(live, Kind::Flow, body::whole(live, address, body::new(live, change)), &change.edits);
        if flow["builtIn"] == true {
            return self.adjust(address, &flow).await;
        }
        let alias = format!("{}{DRAFT}", address.name());
        let draft = Address::top(Kind::Flow, &alias);
        // A draft that an earlier attempt has bound is whole. Any other may not be.
        let id = match live.text(&draft, "id") {
            Some(id) if live.bindings(&alias).next().is_some() => id.to_owned(),
            left => {
                if let Some(id) = left {
                    self.delete(&self.at("flows").item(id), None).await?;
                }
                self.build(&alias, &flow).await?
            }
        };
        for (holder, field) in live.bindings(address.name()) {
            let path = route::item(live, holder)?;
            let mut whole = self.server.get(&path).await?;
            let binding = if holder.kind() == Kind::Client { &id } else { &alias };
            put(&mut whole, field, Some(json!(binding)));
            self.send(Method::PUT, &path, &whole).await?;
        }
        if change.action == Action::Update {
            self.delete(&route::item(live, address)?, None).await?;
        }
        self.finish(&alias, &id).await
    }

    fn at(&self, part: &'static str) -> Path {
        Path::realm(&self.live.realm).at("authentication").at(part)
    }

    async fn post(&self, path: &Path, body: Value) -> Result<String, Failure> {
        Ok(self.send(Method::POST, path, &body).await?.created.unwrap_or_default())
    }

    async fn build(&self, alias: &str, flow: &Value) -> Result<String, Failure> {
        let top = json!({"alias": alias, "description": text(&flow["description"]), "providerId": flow["providerId"], "topLevel": true});
        let id = self.post(&self.at("flows"), top).await?;
        let built = async {
            self.add_steps(alias, flow).await?;
            self.configure(alias, flow, DRAFT).await
        };
        if let Err(failure) = built.await {
            self.delete(&self.at("flows").item(&id), None).await?;
            return Err(failure);
        }
        Ok(id)
    }

    async fn add_steps(&self, alias: &str, flow: &Value) -> Result<(), Failure> {
        let executions = self.at("flows").item(alias).at("executions");
        for step in items(&flow["executions"]) {
            let provider = &step["authenticator"];
            let Some(inner) = step["subFlow"].as_str().map(|inner| format!("{inner}{DRAFT}")) else {
                let added = self.post(&executions.at("execution"), json!({"provider": provider})).await;
                added.map_err(|failure| naming(failure, text(provider)))?;
                continue;
            };
            let kind = if provider.is_null() { "basic-flow" } else { "form-flow" };
            let sub_flow =
                json!({"alias": inner, "type": kind, "provider": provider, "description": text(&step["description"])});
            self.post(&executions.at("flow"), sub_flow)
                .await
                .map_err(|failure| naming(failure, text(&step["subFlow"])))?;
            Box::pin(self.add_steps(&inner, step)).await?;
        }
        Ok(())
    }

    /// Sets the requirements and configs of a flow that has the steps of `flow`.
    async fn configure(&self, alias: &str, flow: &Value, suffix: &str) -> Result<(), Failure> {
        let executions = self.at("flows").item(alias).at("executions");
        let listed: Vec<Value> = self.server.get(&executions).await?;
        for (index, (mut execution, step)) in listed.into_iter().zip(steps(flow)).enumerate() {
            if execution["requirement"] != step["requirement"] {
                execution["requirement"] = step["requirement"].clone();
                self.send(Method::PUT, &executions, &execution).await?;
            }
            if step["config"].is_object() {
                let made = format!("{} {}", text(&flow["alias"]), index + 1);
                let alias = format!("{}{suffix}", step["configAlias"].as_str().unwrap_or(&made));
                let config = json!({"id": execution["authenticationConfig"], "alias": alias, "config": step["config"]});
                match execution["authenticationConfig"].as_str() {
                    Some(id) => self.send(Method::PUT, &self.at("config").item(id), &config).await?,
                    None => {
                        self.send(
                            Method::POST,
                            &self.at("executions").item(text(&execution["id"])).at("config"),
                            &config,
                        )
                        .await?
                    }
                };
            }
        }
        Ok(())
    }

    /// Gives the draft its real aliases. Its own comes last, so that a later attempt still finds it.
    async fn finish(&self, alias: &str, id: &str) -> Result<(), Failure> {
        let listed: Vec<Value> = self.server.get(&self.at("flows").item(alias).at("executions")).await?;
        let flows = listed.iter().filter_map(|execution| execution["flowId"].as_str()).chain([id]);
        let configs = listed.iter().filter_map(|execution| execution["authenticationConfig"].as_str());
        for path in configs.map(|id| self.at("config").item(id)).chain(flows.map(|id| self.at("flows").item(id))) {
            let mut object: Value = self.server.get(&path).await?;
            if let Some(real) = text(&object["alias"]).strip_suffix(DRAFT).map(|real| Edit::set("alias", real)) {
                object = body::overlay(self.live, Kind::Flow, object, &[real]);
                self.send(Method::PUT, &path, &object).await?;
            }
        }
        Ok(())
    }

    /// Keycloak's own flows cannot be replaced, or gain or lose a step.
    async fn adjust(&self, address: &Address, flow: &Value) -> Result<(), Failure> {
        let outline = |flow| steps(flow).into_iter().map(|step| (text(&step["authenticator"]), text(&step["subFlow"])));
        let now = body::whole(self.live, address, Value::Null);
        if !outline(flow).eq(outline(&now)) {
            let why = "Keycloak's own flows keep their steps; only requirements and configs can change. Declare a copy under another alias.";
            return Err(Problem::invalid(why).into());
        }
        self.configure(address.name(), flow, "").await
    }
}

fn naming(failure: Failure, step: &str) -> Failure {
    match failure {
        Failure::Keycloak(error @ crate::keycloak::Error::Refused { .. }) => {
            Problem::from(error).at(format!("{step:?}")).into()
        }
        other => other,
    }
}
