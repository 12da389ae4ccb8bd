//! Which mappers a tenant may have: those of a known type, that put nothing untrue under a name that others trust.

use super::{Tenant, in_grant, lists};
use crate::engine::model::Fields;
use crate::engine::model::address::Address;
use crate::engine::model::json::text;
use crate::engine::model::kind::Kind;
use crate::engine::model::marks;

/// What a mapper puts under its claim.
#[derive(Clone, Copy, PartialEq)]
enum Origin<'a> {
    UserField(&'a str),
    SessionNote(&'a str),
    Groups,
    RealmRoles {
        prefix: &'a str,
    },
    ClientRoles {
        prefix: &'a str,
        of_client: &'a str,
    },
    /// What Keycloak works out for this type of mapper.
    Fixed(&'a str),
}

/// Types that take no text of the client's into a token.
const FIXED_TYPES: &[&str] = &[
    "oidc-acr-mapper",
    "oidc-address-mapper",
    "oidc-allowed-origins-mapper",
    "oidc-amr-mapper",
    "oidc-audience-resolve-mapper",
    "oidc-full-name-mapper",
    "oidc-nonce-backwards-compatible-mapper",
    "oidc-organization-membership-mapper",
    "oidc-session-state-mapper",
    "oidc-sha256-pairwise-sub-mapper",
    "oidc-sub-mapper",
    "saml-audience-resolve-mapper",
    "saml-authn-context-class-ref-mapper",
    "saml-organization-membership-mapper",
];

/// Other notes hold such things as the token that an identity provider has issued to the user.
const HARMLESS_NOTES: &[&str] = &[
    "AUTH_TIME",
    "IMPERSONATOR_ID",
    "IMPERSONATOR_USERNAME",
    "clientAddress",
    "clientHost",
    "clientId",
    "client_id",
    "identity_provider",
    "identity_provider_identity",
];

/// Claims and SAML attributes that applications trust, each with the origin that it stands for.
const TRUSTED: &[(&[&str], Option<Origin>)] = &[
    (
        &["iss", "sub", "aud", "azp", "exp", "nbf", "iat", "jti", "typ", "sid", "scope", "scp", "nonce", "acr", "amr"],
        None,
    ),
    (&["cnf", "act", "may_act", "session_state", "allowed-origins", "authorization", "authorization_details"], None),
    (&["realm_access", "resource_access", "permissions", "entitlements", "1.3.6.1.4.1.5923.1.1.1.7"], None),
    (&["groups", "group", "member", "memberof", "ismemberof", "1.3.6.1.4.1.5923.1.5.1.1"], Some(Origin::Groups)),
    (&["roles", "role"], Some(Origin::RealmRoles { prefix: "" })),
    (
        &["email", "mail", "emailaddress", "0.9.2342.19200300.100.1.3", "1.2.840.113549.1.9.1"],
        Some(Origin::UserField("email")),
    ),
    (&["email_verified"], Some(Origin::UserField("emailVerified"))),
    (
        &["preferred_username", "username", "upn", "uid", "0.9.2342.19200300.100.1.1"],
        Some(Origin::UserField("username")),
    ),
];

/// The settings that name a claim, or a SAML attribute.
const NAMES: [&str; 3] = ["config.claim.name", "config.attribute.name", "config.friendly.name"];

pub fn invents_roles(mapper_type: &str) -> bool {
    ["hardcoded-role", "hardcode-role", "role-name-mapper"].iter().any(|part| mapper_type.contains(part))
}

/// Returns what the grant must add to allow this mapper, or `None` if the mapper is allowed.
pub fn needs(tenant: &Tenant, mapper: &Fields) -> Option<String> {
    let mapper_type = setting(mapper, "protocolMapper");
    if lists(&tenant.grants.allowed.allow_mappers, mapper_type) || names_open_audience(tenant, mapper) {
        return None;
    }
    let Some(own) = origin(mapper) else {
        let audience = Address::top(Kind::Client, setting(mapper, "config.included.client.audience"));
        return Some(tenant.in_grant_or_shared(&format!("allowMappers: [{mapper_type}]"), &audience));
    };
    if let Origin::SessionNote(note) = own
        && !HARMLESS_NOTES.contains(&note)
        && !lists(&tenant.grants.allowed.allow_session_notes, note)
    {
        return Some(in_grant(&format!("allowSessionNotes: [{note}]")));
    }
    // Only the realm's own scopes count as precedents, or a tenant could copy a mapper from its own scope.
    let scopes = tenant.live.children(&Address::REALM, Kind::ClientScope);
    let scopes = scopes.filter(|scope| marks::client_of(tenant.live, scope).is_none());
    let of_realm =
        scopes.flat_map(|scope| tenant.live.children(scope, Kind::Mapper)).filter_map(|it| tenant.live.get(it));
    let of_keycloak =
        tenant.live.fresh().iter().filter(|(address, _)| address.kind() == Kind::Mapper && !address.is_of_client());
    let shared: Vec<_> = of_realm.chain(of_keycloak.map(|(_, fields)| fields)).collect();
    names(mapper).find_map(|(spelling, name)| {
        let meaning = TRUSTED.iter().find(|(names, _)| names.contains(&name.as_str())).map(|(_, origin)| *origin);
        let is_shared = shared.iter().flat_map(|other| names(other)).any(|(_, other)| other == name);
        let is_copy = |other: &&Fields| origin(other) == Some(own) && names(other).any(|(other, _)| other == spelling);
        let is_true = meaning == Some(Some(own)) || shared.iter().any(is_copy);
        let is_allowed =
            tenant.grants.allowed.allow_claims.iter().flatten().any(|allowed| allowed.to_lowercase() == name);
        // Keycloak fills in `${client_id}`, which the tenant chooses.
        let is_trusted = meaning.is_some() || is_shared || name.contains("${");
        (is_trusted && !is_true && !is_allowed).then(|| in_grant(&format!("allowClaims: [{name}]")))
    })
}

fn setting<'a>(mapper: &'a Fields, field: &str) -> &'a str {
    mapper.get(field).map_or("", text)
}

fn names_open_audience(tenant: &Tenant, mapper: &Fields) -> bool {
    let [client, custom] =
        ["config.included.client.audience", "config.included.custom.audience"].map(|field| setting(mapper, field));
    let is_own = |name: &str| {
        let client = Address::top(Kind::Client, name);
        name.is_empty() || tenant.owns(&client) || tenant.is_shared(&client, |_| true)
    };
    // Allow a missing client that the tenant could create. The audience is checked again once it exists.
    let is_free = tenant.grants.may_take_client_id(client) && !tenant.live.has(&Address::top(Kind::Client, client));
    matches!(setting(mapper, "protocolMapper"), "oidc-audience-mapper" | "saml-audience-mapper")
        && (is_own(client) || is_free)
        && is_own(custom)
}

/// `None` for a type that is not known to be harmless.
fn origin(mapper: &Fields) -> Option<Origin<'_>> {
    Some(match setting(mapper, "protocolMapper") {
        "oidc-usermodel-attribute-mapper"
        | "oidc-usermodel-property-mapper"
        | "saml-user-attribute-mapper"
        | "saml-user-property-mapper" => Origin::UserField(setting(mapper, "config.user.attribute")),
        "oidc-usersessionmodel-note-mapper" => Origin::SessionNote(setting(mapper, "config.user.session.note")),
        "saml-user-session-note-mapper" => Origin::SessionNote(setting(mapper, "config.note")),
        "oidc-group-membership-mapper" | "saml-group-membership-mapper" => Origin::Groups,
        "oidc-usermodel-realm-role-mapper" => {
            Origin::RealmRoles { prefix: setting(mapper, "config.usermodel.realmRoleMapping.rolePrefix") }
        }
        "saml-role-list-mapper" => Origin::RealmRoles { prefix: "" },
        "oidc-usermodel-client-role-mapper" => {
            // Where each client has a claim of its own, it does not matter whose roles are picked.
            let is_by_client = setting(mapper, NAMES[0]).contains("${client_id}");
            let of_client =
                if is_by_client { "" } else { setting(mapper, "config.usermodel.clientRoleMapping.clientId") };
            Origin::ClientRoles { prefix: setting(mapper, "config.usermodel.clientRoleMapping.rolePrefix"), of_client }
        }
        other => Origin::Fixed(FIXED_TYPES.contains(&other).then_some(other)?),
    })
}

/// Each name that a mapper writes: as it is spelled, and the word by which applications know it.
fn names(mapper: &Fields) -> impl Iterator<Item = (&str, String)> {
    NAMES.into_iter().filter_map(|field| {
        let spelling = match setting(mapper, "protocolMapper") {
            "oidc-full-name-mapper" if field == NAMES[0] => "name",
            "oidc-address-mapper" if field == NAMES[0] => "address",
            _ => setting(mapper, field),
        };
        let spelling = Some(spelling).filter(|name| !name.is_empty())?;
        // A SAML attribute is often a URI or an OID.
        let last_word = || spelling.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default().to_owned();
        let word = if field == NAMES[0] { top_level_claim(spelling) } else { last_word() };
        // Some JSON libraries ignore case, and fold `ſ` to `s` too.
        Some((spelling, word.trim().to_uppercase().to_lowercase()))
    })
}

/// As Keycloak reads a claim's name: a dot begins a nested claim, and a backslash only escapes what follows it.
fn top_level_claim(name: &str) -> String {
    let (mut claim, mut rest) = (String::new(), name.chars());
    while let Some(next) = rest.next().filter(|next| *next != '.') {
        claim.extend(if next == '\\' { rest.next() } else { Some(next) });
    }
    claim
}
