//! Fields that Keycloak fills in from others, such as a client's web origins from its redirect URIs.
//!
//! Keycloak does that only for a new object. Left alone, such a field would go on allowing what the spec has dropped.

use serde_json::Value;

use crate::engine::model::address::Address;
use crate::engine::model::change::Edit;
use crate::engine::model::compare::same;
use crate::engine::model::descriptor::Handling;
use crate::engine::model::live::Live;

/// Adds to `edits` those that give each such field the value that it would have in a new object. A field that is
/// declared, or that someone has changed, stays.
pub fn add_edits(live: &Live, address: &Address, is_declared: impl Fn(&str) -> bool, edits: &mut Vec<Edit>) {
    let (kind, descriptor) = (address.kind(), address.kind().descriptor());
    for &(field, _) in descriptor.fields.iter().filter(|(_, handling)| *handling == Handling::Follows) {
        let filled_in = |live: &Live| (descriptor.quirks.filled_in)(live, address)[field].clone();
        let (old, before, after) =
            (live.value(address, field), filled_in(live), filled_in(&edited(live, address, edits)));
        let is_set = is_declared(field) || edits.iter().any(|edit| edit.field == field);
        // Keycloak fills some in only when the object is read for an update, which would store the old value.
        let is_untouched = old.is_null() || same(kind, field, &before, old);
        if !is_set && is_untouched && !same(kind, field, &after, &before) {
            edits.push(Edit { old: old.clone(), ..Edit::set(field, after) });
        }
    }
}

/// Returns a realm that has only this object, as it is after `edits`.
fn edited(live: &Live, address: &Address, edits: &[Edit]) -> Live {
    let mut fields = live.get(address).cloned().unwrap_or_default();
    fields.extend(edits.iter().map(|edit| (edit.field.clone(), edit.new.clone())));
    let mut realm = Live::new(&live.realm, Value::Null);
    realm.objects.insert(address.clone(), fields);
    realm
}
