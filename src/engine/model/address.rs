//! Where an object is in a realm, by names alone.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::model::kind::Kind;

/// The steps from the realm down. Sorted, an object comes right before all that is inside it.
///
/// A link, such as a group's role mapping, is its parent's steps, one step with an empty name, and its target's steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct Address(Vec<(Kind, Arc<str>)>);

impl Address {
    pub const REALM: Self = Self(Vec::new());

    pub fn top(kind: Kind, name: &str) -> Self {
        Self::REALM.child(kind, name)
    }

    /// Parses a path such as `/staff/support`, in which `~/` is a slash inside a name.
    pub fn group(path: &str) -> Self {
        let path = path.replace("~/", "\0");
        let names = path.split('/').filter(|name| !name.is_empty());
        Self(names.map(|name| (Kind::Group, name.replace('\0', "/").into())).collect())
    }

    /// The reverse of `group`.
    pub fn path(&self) -> String {
        self.0.iter().flat_map(|(_, name)| ["/".to_owned(), name.replace('/', "~/")]).collect()
    }

    /// Returns the name that messages and `spec.removals` use, without that of a client around it: `group staff/support`, `role admin`.
    pub fn label(&self) -> String {
        // The id of a SAML client is a URL, whose slashes separate nothing.
        if let [(Kind::Client, id)] = &self.0[..] {
            return format!("{} {id}", Kind::Client);
        }
        let named =
            self.0.iter().filter(|(kind, name)| (*kind != Kind::Client || self.0.len() == 1) && !name.is_empty());
        format!("{}{}", self.kind(), Self(named.cloned().collect()).path().replacen('/', " ", 1))
    }

    pub fn child(&self, kind: Kind, name: &str) -> Self {
        Self([self.0.as_slice(), &[(kind, name.into())]].concat())
    }

    pub fn link(&self, kind: Kind, target: &Self) -> Self {
        Self([self.child(kind, "").0, target.0.clone()].concat())
    }

    /// Returns the index of the step that gives the object's kind: the link's step, or else the last.
    fn own_step(&self) -> Option<usize> {
        self.0.iter().position(|(kind, _)| kind.is_link()).or(self.0.len().checked_sub(1))
    }

    pub fn kind(&self) -> Kind {
        self.own_step().map_or(Kind::Realm, |step| self.0[step].0)
    }

    pub fn name(&self) -> &str {
        self.0.last().map_or("", |(_, name)| name)
    }

    /// Returns the object that contains this one. For a link, that is the object that has the link.
    pub fn parent(&self) -> Self {
        Self(self.0[..self.own_step().unwrap_or_default()].to_vec())
    }

    pub fn target(&self) -> Option<Self> {
        self.own_step().filter(|_| self.kind().is_link()).map(|step| Self(self.0[step + 1..].to_vec()))
    }

    /// Returns this address and then each parent, up to the realm.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |address| (*address != Self::REALM).then(|| address.parent()))
    }

    /// Whether this is a client, or something inside one.
    pub fn is_of_client(&self) -> bool {
        self.0.first().is_some_and(|(kind, _)| *kind == Kind::Client)
    }

    /// Whether this is a client scope or a group, or something inside one. A KeycloakClient can declare those too.
    pub fn can_belong_to_client(&self) -> bool {
        self.0.first().is_some_and(|(kind, _)| matches!(kind, Kind::ClientScope | Kind::Group))
    }

    /// Whether this is within `other`, or within an object beside it of the same kind.
    pub fn is_in_list_of(&self, other: &Self) -> bool {
        let Some(((kind, _), parent)) = other.0.split_last() else { return true };
        self.0.strip_prefix(parent).and_then(<[_]>::first).is_some_and(|(own, _)| own == kind)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Whether this can only exist while `other` does.
    pub fn needs(&self, other: &Self) -> bool {
        self.is_within(other) || self.target().is_some_and(|target| target.is_within(other))
    }

    /// Returns this address as it is after `old` is renamed to `new`.
    pub fn moved(&self, old: &Self, new: &Self) -> Self {
        match (self.target(), self.0.strip_prefix(old.0.as_slice())) {
            (Some(target), _) => self.parent().moved(old, new).link(self.kind(), &target.moved(old, new)),
            (None, Some(rest)) => Self([&new.0, rest].concat()),
            (None, None) => self.clone(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = |(kind, name): &(Kind, Arc<str>)| {
            if name.is_empty() { kind.to_string() } else { format!("{kind} {name:?}") }
        };
        let steps: Vec<_> = self.0.iter().map(step).collect();
        f.write_str(&if steps.is_empty() { Kind::Realm.to_string() } else { steps.join(" > ") })
    }
}
