//! What is taken over from the tokens of an identity provider.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::IdentityProvider, "mappers")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection: |live, address| Ok(live.path(&address.parent())?.at("mappers")),
    path: by_id,
    write: request::standard,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: nothing,
    fields: &[
        ("identityProviderMapper", Handling::NamesProvider(&["identity-provider-mapper"])),
        ("identityProviderAlias", Handling::Derived),
    ],
    quirks: Quirks {
        names: NAMES,
        defaults: |_, mapper| json!({"identityProviderAlias": mapper.parent().name()}),
        ..Quirks::NONE
    },
};

const NAMES: &[Name] = &[
    Name::new("config.role", &[], Spelling::Role('.')),
    Name::new("config.group", &[], Spelling::GroupPath)
        .only_if(|mapper| mapper.get("config.groupType").is_none_or(|it| it != "ORGANIZATION")),
];

fn normalize(export: &mut Value) {
    let mappers = take_list(export, "identityProviderMappers").into_iter();
    let by_provider = mappers.map(|mapper| (text(&mapper["identityProviderAlias"]).to_owned(), mapper));
    distribute(export, ("identityProviders", "alias"), by_provider, |provider, mapper| {
        push(provider, "mappers", mapper)
    });
}
