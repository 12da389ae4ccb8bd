//! The kinds of Keycloak object. `Kind::descriptor`, the table of what is particular to each, is in `kinds`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};

use super::descriptor::{Handling, Shape};

/// Objects are written in this order. Inventories store the names, and list their entries in this order too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, Display, EnumIter)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Kind {
    Realm,
    Client,
    Role,
    Group,
    ClientScope,
    Mapper,
    Flow,
    RequiredAction,
    IdentityProvider,
    ProviderMapper,
    Federation,
    FederationMapper,
    KeyProvider,
    UserProfile,
    Organization,
    ClientProfile,
    ClientPolicy,
    Localization,
    User,
    ServiceAccount,
    Authorization,
    Scope,
    Resource,
    Policy,
    Permission,
    Composite,
    RoleMapping,
    ServiceAccountRole,
    ScopeMapping,
    DefaultRole,
    DefaultScope,
    OptionalScope,
    DefaultGroup,
    Membership,
    OrganizationProvider,
    OrganizationGroup,
    AdminPolicy,
    AdminPermission,
    AnonymousRegistrationPolicy,
    AuthenticatedRegistrationPolicy,
    Workflow,
}

impl Kind {
    /// Returns the kinds that this kind contains, each with its field.
    pub fn parts(self) -> &'static [(&'static str, Self)] {
        static PARTS: LazyLock<Vec<Vec<(&str, Kind)>>> = LazyLock::new(|| {
            let places = || Kind::iter().flat_map(|kind| kind.descriptor().parents.iter().map(move |at| (at, kind)));
            let parts = |parent| places().filter(move |(at, _)| at.0 == parent).map(|(at, kind)| (at.1, kind));
            Kind::iter().map(|parent| parts(parent).collect()).collect()
        });
        &PARTS[self as usize]
    }

    /// The field that holds the name.
    pub fn key(self) -> Option<&'static str> {
        match self.descriptor().shape {
            Shape::List { key } => Some(key),
            Shape::Single | Shape::Roles | Shape::Names(_) | Shape::Paths => None,
        }
    }

    /// What a link of this kind leads to.
    pub fn target(self) -> Option<Self> {
        match self.descriptor().shape {
            Shape::List { .. } | Shape::Single => None,
            Shape::Roles => Some(Self::Role),
            Shape::Names(kind) => Some(kind),
            Shape::Paths => Some(Self::Group),
        }
    }

    pub fn is_link(self) -> bool {
        self.target().is_some()
    }

    pub fn is_linked_to(self) -> bool {
        Self::iter().any(|link| link.target() == Some(self))
    }

    /// Whether a link or a field of another object can lead to one of these.
    pub fn can_be_named(self) -> bool {
        self.is_linked_to()
            || matches!(
                self,
                Self::Flow
                    | Self::Organization
                    | Self::ClientProfile
                    | Self::Policy
                    | Self::AdminPolicy
                    | Self::Resource
                    | Self::Scope
            )
    }

    pub fn handling(self, field: &str) -> impl Iterator<Item = Handling> {
        let fits = move |name: &str| name.strip_suffix('*').map_or(name == field, |prefix| field.starts_with(prefix));
        self.descriptor().fields.iter().filter(move |(name, _)| fits(name)).map(|(_, handling)| *handling)
    }

    pub fn handles(self, field: &str, handling: Handling) -> bool {
        self.handling(field).any(|own| own == handling)
    }
}
