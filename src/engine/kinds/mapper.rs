//! A protocol mapper, of a client or of a client scope.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Client, "protocolMappers"), (Kind::ClientScope, "protocolMappers")],
    shape: Shape::List { key: "name" },
    listing: Listing::WithClient,
    normalize: already_in_shape,
    collection: |live, address| Ok(live.path(&address.parent())?.at("protocol-mappers/models")),
    path: by_id,
    write: request::standard,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::Refused("Keycloak cannot rename a mapper. It holds no data, so remove renamedFrom."),
    masked: Masked::None,
    destroys: nothing,
    fields: &[
        ("protocolMapper", Handling::NamesProvider(&["protocol-mapper"])),
        ("protocolMapper", Handling::Required),
        ("protocol", Handling::Recreates),
        ("config.userinfo.token.claim", Handling::Follows),
        ("config.introspection.token.claim", Handling::Follows),
    ],
    quirks: Quirks { filled_in, is_filled_in_late: true, names: NAMES, prepare, defaults, ..Quirks::NONE },
};

/// A mapper can put a role into tokens that does not exist.
const NAMES: &[Name] = &[Name::new("config.role", &[], Spelling::Role('.')).optional()];

/// Keycloak refuses a mapper that has no protocol.
fn prepare(spec: &mut Value) -> Result<(), Problem> {
    fn inherit_protocol(parent: &mut Value) {
        let protocol = parent["protocol"].clone();
        for mapper in each(parent, "protocolMappers").filter(|mapper| mapper["protocol"].is_null()) {
            set(mapper, "protocol", protocol.clone());
        }
    }
    inherit_protocol(spec);
    each(spec, "clientScopes").for_each(inherit_protocol);
    Ok(())
}

fn defaults(live: &Live, mapper: &Address) -> Value {
    json!({"protocol": live.text(&mapper.parent(), "protocol").unwrap_or("openid-connect")})
}

/// Unless they are set, userinfo follows the ID token's setting, and introspection the access token's.
fn filled_in(live: &Live, mapper: &Address) -> Value {
    json!({
    "config.userinfo.token.claim": live.value(mapper, "config.id.token.claim"),
    "config.introspection.token.claim": live.value(mapper, "config.access.token.claim"),
    })
}
