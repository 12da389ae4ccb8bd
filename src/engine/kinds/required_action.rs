//! What users can be asked to do at login.

use super::prelude::*;
use crate::engine::model::body;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "requiredActions")],
    shape: Shape::List { key: "alias" },
    listing: Listing::Export,
    normalize: already_in_shape,
    collection: |live, _| Ok(live.at("authentication/required-actions")),
    path: by_name,
    write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::Nameless,
    masked: Masked::None,
    destroys: nothing,
    fields: &[
        ("alias", Handling::NamesProvider(&["required-action"])),
        ("alias", Handling::CheckedByKeycloak),
        ("providerId", Handling::Derived),
        ("priority", Handling::Generated),
    ],
    quirks: Quirks { filled_in: |_, action| json!({"enabled": true, "name": action.name()}), ..Quirks::NONE },
};

/// A new one is registered bare, and then changed.
fn write<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (live, alias) = (context.live, change.address.name());
    if change.action != Action::Create {
        return request::standard(context, change);
    }
    Ok(vec![
        Request::post(live.at("authentication/register-required-action"), json!({"providerId": alias, "name": alias})),
        Request::modify(by_name(live, &change.address)?, |stored| body::changed(stored, change)),
    ])
}
