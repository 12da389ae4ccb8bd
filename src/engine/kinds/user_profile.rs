//! The attributes that users can have.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "userProfile")],
    shape: Shape::Single,
    listing: Listing::Requests(fetch),
    normalize,
    collection: |live, _| Ok(live.at("users/profile")),
    path: |live, _| Ok(live.at("users/profile")),
    write: request::standard,
    clearing: Clearing::Omission,
    rename: Rename::Nameless,
    masked: Masked::None,
    destroys: nothing,
    fields: &[("attributes", Handling::Ordered), ("groups", Handling::Ordered)],
    quirks: Quirks { names: NAMES, ..Quirks::NONE },
};

const NAMES: &[Name] = &[
    Name::new("attributes", &["required", "scopes"], Spelling::Top(Kind::ClientScope)),
    Name::new("attributes", &["selector", "scopes"], Spelling::Top(Kind::ClientScope)),
];

fn fetch(realm: &Path, _: &Value, selection: &Selection) -> Vec<Fetch> {
    let fetch = || Fetch::one(realm.at("users/profile"), |export, profile| set(export, "userProfile", profile));
    Vec::from_iter(selection.has(Kind::UserProfile).then(fetch))
}

/// A realm file has the user profile as JSON text in a component.
fn normalize(export: &mut Value) {
    let stored = take(slot(export, "components"), "org.keycloak.userprofile.UserProfileProvider");
    if let Ok(profile) = serde_json::from_str::<Value>(text(&stored[0]["config"]["kc.user.profile.config"][0])) {
        set(export, "userProfile", profile);
    }
}
