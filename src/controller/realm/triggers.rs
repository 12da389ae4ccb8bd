//! What brings a realm its next reconcile.

use kube::ResourceExt;

use super::{Realms, realm_key};
use crate::api::Key;
use crate::api::instance::KeycloakInstance;
use crate::api::stored::{ResourceKind, Stored};
use crate::api::{RECONCILE_FORCE, ROTATE};
use crate::engine::model::problem::Cause;
use crate::runtime::gate::Switch;
use crate::runtime::queue::Task;

impl Realms<'_> {
    pub async fn follow(&self) {
        let context = self.context;
        let realms = self.realms.follow(context, |old, new| self.notice(Switch::Realms, old, new, Key::of));
        let clients = self.clients.follow(context, |old, new| self.notice(Switch::Clients, old, new, realm_key));
        let instances = self.instances.follow(context, |old, new| {
            let outlook = |instance: &Stored<KeycloakInstance>| {
                (
                    instance.summary().phase.clone(),
                    instance.status.serving_version.clone(),
                    instance.status.has_cluster_token,
                    instance.metadata.deletion_timestamp.is_some(),
                )
            };
            if let Some(instance) = new.or(old).filter(|_| old.map(outlook) != new.map(outlook)) {
                self.queue_realms(|realm| {
                    let named = realm.spec.as_ref().ok().and_then(|spec| spec.instance_ref.as_ref());
                    named.is_some_and(|named| Key::of(realm).sibling(&named.name) == Key::of(instance))
                });
            }
        });
        tokio::join!(realms, clients, instances);
    }

    fn notice<K: ResourceKind>(
        &self,
        switch: Switch,
        old: Option<&Stored<K>>,
        new: Option<&Stored<K>>,
        realm: impl Fn(&Stored<K>) -> Key,
    ) {
        let force = |resource: &Stored<K>| [RECONCILE_FORCE, ROTATE].map(|it| resource.annotations().get(it).cloned());
        let asks = |resource: &Stored<K>| (resource.uid(), resource.metadata.generation, force(resource));
        let erased = new.is_some_and(|new| new.summary().phase.is_none())
            && old.is_some_and(|old| old.summary().phase.is_some());
        if let Some(resource) = new.or(old).filter(|_| erased || old.map(asks) != new.map(asks)) {
            let forced = old.is_some_and(|old| force(old) != force(resource));
            let delay = if forced {
                std::time::Duration::ZERO
            } else {
                self.context.settings.delay(switch, &resource.metadata)
            };
            self.context.queue.push_after(Task::Realm(realm(resource)), delay);
            if switch == Switch::Clients {
                self.context.queue.push_after(Task::Overtake(realm(resource)), delay);
            }
        }
        if new.is_none() && switch == Switch::Realms {
            let conflict = Cause::Conflict.to_string();
            self.queue_realms(|realm| realm.summary().conditions.iter().any(|condition| condition.reason == conflict));
        }
    }

    fn queue_realms(&self, affected: impl Fn(&Stored<crate::api::realm::KeycloakRealm>) -> bool) {
        for realm in self.realms.filter(affected) {
            self.context.queue.push(Task::Realm(Key::of(&*realm)));
        }
    }
}
