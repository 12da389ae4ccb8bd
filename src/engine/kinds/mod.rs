//! The kinds of Keycloak object, each with its descriptor in a file of its own.

mod admin_permission;
mod admin_policy;
mod authorization;
pub mod client;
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
pub mod scope_list;
mod scope_mapping;
mod service_account;
mod service_account_role;
mod user;
mod user_profile;
mod workflow;

use crate::engine::model::descriptor::Descriptor;
use crate::engine::model::kind::Kind;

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
}

/// What nearly every descriptor uses.
mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::engine::model::address::Address;
    pub use crate::engine::model::change::{Action, Change};
    pub use crate::engine::model::descriptor::*;
    pub use crate::engine::model::desired::Desired;
    pub use crate::engine::model::json::*;
    pub use crate::engine::model::kind::Kind;
    pub use crate::engine::model::live::Live;
    pub use crate::engine::model::names::{Name, Spelling};

    pub use crate::engine::model::problem::Problem;
    pub use crate::engine::model::request;
    pub use crate::engine::model::request::{Request, Script, WriteContext};
    pub use crate::engine::model::selection::{Fetch, Selection};
    pub use crate::keycloak::Path;
}
