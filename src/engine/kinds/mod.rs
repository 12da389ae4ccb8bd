//! The kinds of Keycloak object, each with its descriptor in a file of its own.

mod admin_permission;
mod admin_policy;
mod authorization;
mod client;
mod client_policy;
mod client_profile;
mod client_scope;
mod composite;
mod default_group;
mod default_role;
mod default_scope;
mod federation;
mod federation_mapper;
pub mod flow;
mod group;
mod identity_provider;
mod key_provider;
mod localization;
mod mapper;
mod membership;
mod optional_scope;
mod organization;
mod organization_group;
mod organization_provider;
mod permission;
mod policy;
mod provider_mapper;
pub mod realm;
mod registration_policy;
mod required_action;
mod resource;
mod role;
mod role_mapping;
mod scope;
mod scope_mapping;
mod service_account;
mod service_account_role;
mod user;
mod user_profile;
mod workflow;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};

use super::descriptor::{Descriptor, Handling, Shape};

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
    pub fn descriptor(self) -> &'static Descriptor {
        match self {
            Self::Realm => &realm::DESCRIPTOR,
            Self::Client => &client::DESCRIPTOR,
            Self::Role => &role::DESCRIPTOR,
            Self::Group => &group::DESCRIPTOR,
            Self::ClientScope => &client_scope::DESCRIPTOR,
            Self::Mapper => &mapper::DESCRIPTOR,
            Self::Flow => &flow::DESCRIPTOR,
            Self::RequiredAction => &required_action::DESCRIPTOR,
            Self::IdentityProvider => &identity_provider::DESCRIPTOR,
            Self::ProviderMapper => &provider_mapper::DESCRIPTOR,
            Self::Federation => &federation::DESCRIPTOR,
            Self::FederationMapper => &federation_mapper::DESCRIPTOR,
            Self::KeyProvider => &key_provider::DESCRIPTOR,
            Self::UserProfile => &user_profile::DESCRIPTOR,
            Self::Organization => &organization::DESCRIPTOR,
            Self::ClientProfile => &client_profile::DESCRIPTOR,
            Self::ClientPolicy => &client_policy::DESCRIPTOR,
            Self::Localization => &localization::DESCRIPTOR,
            Self::User => &user::DESCRIPTOR,
            Self::ServiceAccount => &service_account::DESCRIPTOR,
            Self::Authorization => &authorization::DESCRIPTOR,
            Self::Scope => &scope::DESCRIPTOR,
            Self::Resource => &resource::DESCRIPTOR,
            Self::Policy => &policy::DESCRIPTOR,
            Self::Permission => &permission::DESCRIPTOR,
            Self::Composite => &composite::DESCRIPTOR,
            Self::RoleMapping => &role_mapping::DESCRIPTOR,
            Self::ServiceAccountRole => &service_account_role::DESCRIPTOR,
            Self::ScopeMapping => &scope_mapping::DESCRIPTOR,
            Self::DefaultRole => &default_role::DESCRIPTOR,
            Self::DefaultScope => &default_scope::DESCRIPTOR,
            Self::OptionalScope => &optional_scope::DESCRIPTOR,
            Self::DefaultGroup => &default_group::DESCRIPTOR,
            Self::Membership => &membership::DESCRIPTOR,
            Self::OrganizationProvider => &organization_provider::DESCRIPTOR,
            Self::OrganizationGroup => &organization_group::DESCRIPTOR,
            Self::AdminPolicy => &admin_policy::DESCRIPTOR,
            Self::AdminPermission => &admin_permission::DESCRIPTOR,
            Self::AnonymousRegistrationPolicy => &registration_policy::ANONYMOUS,
            Self::AuthenticatedRegistrationPolicy => &registration_policy::AUTHENTICATED,
            Self::Workflow => &workflow::DESCRIPTOR,
        }
    }

    /// The kinds that this one holds, each with its field.
    pub fn parts(self) -> &'static [(&'static str, Self)] {
        static PARTS: LazyLock<Vec<Vec<(&str, Kind)>>> = LazyLock::new(|| {
            let places = || Kind::iter().flat_map(|kind| kind.descriptor().parents.iter().map(move |at| (at, kind)));
            let parts = |holder| places().filter(move |(at, _)| at.0 == holder).map(|(at, kind)| (at.1, kind));
            Kind::iter().map(|holder| parts(holder).collect()).collect()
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

    pub fn handling(self, field: &str) -> impl Iterator<Item = Handling> {
        let fits = move |name: &str| name.strip_suffix('*').map_or(name == field, |prefix| field.starts_with(prefix));
        self.descriptor().fields.iter().filter(move |(name, _)| fits(name)).map(|(_, handling)| *handling)
    }

    pub fn handles(self, field: &str, handling: Handling) -> bool {
        self.handling(field).any(|own| own == handling)
    }
}

/// What nearly every descriptor uses.
mod prelude {
    pub use serde_json::{Value, json};

    pub use super::Kind;
    pub use crate::engine::address::Address;
    pub use crate::engine::change::{Action, Change};
    pub use crate::engine::descriptor::*;
    pub use crate::engine::json::*;
    pub use crate::engine::live::Live;
    pub use crate::engine::loss::Loss;
    pub use crate::engine::problem::Problem;
    pub use crate::engine::request::{self, Request, Script, WriteContext};
    pub use crate::engine::selection::{Fetch, Selection};
    pub use crate::keycloak::Path;
}
