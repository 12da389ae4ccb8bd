//! The texts of one locale, which replace the theme's.

use super::prelude::*;
use crate::engine::model::body;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "localizations")],
    shape: Shape::List { key: "locale" },
    listing: Listing::Export,
    normalize,
    collection: |live, _| Ok(live.at("localization")),
    path: by_name,
    write,
    clearing: Clearing::Omission,
    rename: Rename::Nameless,
    masked: Masked::None,
    destroys: nothing,
    fields: &[],
    quirks: Quirks { prepare, implicit: true, ..Quirks::NONE },
};

/// Also reads `messageBundles`, where keycloak-config-cli has the texts.
fn normalize(export: &mut Value) {
    let locales: Vec<_> =
        ["localizationTexts", "messageBundles"].into_iter().flat_map(|field| entries(take(export, field))).collect();
    distribute(export, ("localizations", "locale"), locales, |locale, texts| {
        entries(texts).for_each(|(key, text)| set(slot(locale, "texts"), &key, text));
    });
}

fn prepare(spec: &mut Value) -> Result<(), Problem> {
    let is_unfit = |locale: &&Value| ["", ".", ".."].iter().any(|key| !locale["texts"][key].is_null());
    items(&spec["localizations"]).iter().find(is_unfit).map_or(Ok(()), |locale| {
        let why = "a key cannot be empty, . or .., since no URL could name it to remove it.";
        Err(Problem::invalid(why).at(Address::top(Kind::Localization, text(&locale["locale"]))))
    })
}

/// Writes only the changed texts, so that texts from the console stay.
fn write<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let path = by_name(live, &change.address)?;
    let dropped = change.edits.iter().filter(|edit| edit.new.is_null()).map(|edit| &edit.field);
    let deletions = dropped.filter_map(|field| field.strip_prefix("texts.")).map(|key| Request::delete(path.item(key)));
    let texts = take(&mut body::new(live, change), "texts");
    let has_texts = texts.as_object().is_some_and(|texts| !texts.is_empty());
    Ok(deletions.chain(has_texts.then(|| Request::post(path.clone(), texts))).collect())
}
