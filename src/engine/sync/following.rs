//! Fields that Keycloak fills in from others, such as a client's web origins from its redirect URIs.
//!
//! Keycloak does that only for a new object. Left alone, such a field would go on allowing what the spec has dropped.

use serde_json::Value;

use crate::engine::model::address::Address;
use crate::engine::model::change::Edit;
use crate::engine::model::compare::same;
use crate::engine::model::descriptor::Handling;
use crate::engine::model::live::Live;

/// Makes `edits` give each such field the value that it would have in a new object. A field stays if someone has changed
/// it, or if `is_set`: it is declared, or is to get back a value from the console.
pub fn adjust(live: &Live, address: &Address, is_set: impl Fn(&str) -> bool, edits: &mut Vec<Edit>) {
    let (kind, descriptor) = (address.kind(), address.kind().descriptor());
    let following =
        descriptor.fields.iter().filter(|(field, handling)| *handling == Handling::Follows && !is_set(field));
    for &(field, _) in following {
        let filled_in = |live: &Live| (descriptor.quirks.filled_in)(live, address)[field].clone();
        let (old, before, after) =
            (live.value(address, field), filled_in(live), filled_in(&edited(live, address, edits)));
        // A field that is filled in late would be stored with the old value.
        let is_untouched = (descriptor.quirks.is_filled_in_late && old.is_null()) || same(kind, field, &before, old);
        if let Some(reset) = edits.iter_mut().find(|edit| edit.field == field) {
            reset.new = after;
        } else if is_untouched && !same(kind, field, &after, &before) {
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
