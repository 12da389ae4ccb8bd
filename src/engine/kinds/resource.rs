//! What the authorization services of a client protect.

use super::authorization;
use super::prelude::*;
use crate::engine::model::body;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Authorization, "resources")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection: |live, address| Ok(live.path(&address.parent())?.at("resource")),
    path: Live::collection,
    write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys,
    fields: &[("_id", Handling::Derived)],
    quirks: Quirks { comes_with_parent: authorization::is_default, names: NAMES, ..Quirks::NONE },
};

/// Keycloak creates a scope that does not exist.
const NAMES: &[Name] = &[Name::new("scopes", &[], Spelling::Sibling(Kind::Scope)).stored_as_id().optional()];

fn normalize(export: &mut Value) {
    for resource in authorization::each_in(export).flat_map(|settings| each(settings, "resources")) {
        set(resource, "scopes", column(&resource["scopes"], "name"));
        // Keycloak still reads this older form.
        if let uri @ Value::String(_) = take(resource, "uri") {
            push(resource, "uris", uri);
        }
    }
}

fn write<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let mut resource = body::whole(live, change);
    each(&mut resource, "scopes").for_each(|scope| *scope = json!({"name": scope}));
    authorization::write_part(live, change, "resources", resource)
}

fn destroys(live: &Live, resource: &Address) -> Vec<Loss> {
    Vec::from_iter(
        (live.value(resource, "ownerManagedAccess") == true).then_some(Loss::Certain("what its owner has shared")),
    )
}
