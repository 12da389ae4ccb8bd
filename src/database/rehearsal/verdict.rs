//! Whether the new version gives each realm what it needs. Pure.

use std::collections::BTreeSet;

use super::realms::{KeyProvider, Needs};
use super::server::{Answers, Key, Realm};

/// A status quotes no more than this.
const NAMED: usize = 4;

/// Returns a sentence for each of the first few faults.
pub fn faults(needs: &Needs, keys: &[KeyProvider], answers: &Answers) -> Vec<String> {
    let mut faults = BTreeSet::new();
    for (name, theme) in &needs.realms {
        let found: Vec<_> = match answers.realms.get(name) {
            Some(Ok(realm)) => {
                let lost = keys.iter().filter(|key| key.realm == *name && !has_key(realm, key));
                let lost = lost.map(|key| format!("would not publish the same key for its provider {}", key.name));
                login_fault(realm, theme.as_ref(), answers).into_iter().chain(lost).collect()
            }
            Some(Err(error)) => vec![format!("does not answer: {error}")],
            None => vec!["is not served".to_owned()],
        };
        faults.extend(found.iter().map(|fault| format!("The realm {name} {fault}.")));
    }
    for (realm, kind, id) in needs.providers.iter().filter(|(.., id)| !answers.providers.contains(id)) {
        faults.insert(format!("The realm {realm} names the {kind} {id}, which the new version lacks."));
    }
    let more =
        faults.len().checked_sub(NAMED).filter(|more| *more > 0).map(|more| format!("There are {more} more faults."));
    faults.into_iter().take(NAMED).chain(more).collect()
}

/// Keycloak falls back to its own theme without an error.
fn login_fault(realm: &Realm, theme: Option<&String>, answers: &Answers) -> Option<String> {
    let is_another = |theme| !realm.login_page_themes.is_empty() && !realm.login_page_themes.contains(theme);
    match theme {
        Some(theme) if !answers.login_themes.contains(theme) => {
            Some(format!("has the login theme {theme}, which the new version lacks"))
        }
        _ if realm.login_status >= 500 => Some(format!("answers {} for its login page", realm.login_status)),
        Some(theme) if is_another(theme) => Some(format!("serves its login page without its theme {theme}")),
        _ => None,
    }
}

fn has_key(realm: &Realm, before: &KeyProvider) -> bool {
    // An imported certificate is stored with its header and its line breaks.
    let stored = before.public.as_ref().map(|text| text.split_whitespace().collect::<String>());
    let is_same = |key: &Key| {
        let mut forms = [Some(&key.kid), key.public_key.as_ref(), key.certificate.as_ref()].into_iter().flatten();
        stored.as_ref().is_none_or(|stored| forms.any(|form| stored.contains(form.as_str())))
    };
    let is_published = |key: &Key| key.public_key.is_none() || realm.published.contains(&key.kid);
    realm.keys.iter().any(|key| key.provider_id == before.id && is_same(key) && is_published(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults_if(change: fn(&mut Answers, &mut Realm)) -> String {
        let needs = Needs {
            realms: vec![("shop".into(), Some("brand".into()))],
            providers: vec![("shop".into(), "event listener", "greeter".into())],
        };
        let before = KeyProvider {
            realm: "shop".into(),
            id: "1".into(),
            name: "rsa".into(),
            public: Some("-BEGIN-\nAB\nCD\n".into()),
        };
        let key = Key {
            provider_id: "1".into(),
            kid: "k".into(),
            public_key: Some("P".into()),
            certificate: Some("ABCD".into()),
        };
        let mut realm = Realm {
            login_status: 200,
            login_page_themes: ["brand".into()].into(),
            keys: vec![key],
            published: ["k".into()].into(),
        };
        let mut answers = Answers {
            providers: ["greeter".into()].into(),
            login_themes: ["brand".into()].into(),
            ..Answers::default()
        };
        change(&mut answers, &mut realm);
        answers.realms.insert("shop".into(), Ok(realm));
        faults(&needs, &[before], &answers).concat()
    }

    #[test]
    fn a_realm_needs_its_theme_its_login_page_its_keys_and_its_providers() {
        assert_eq!(faults_if(|_, _| {}), "");
        for (found, expected) in [
            (faults_if(|answers, _| answers.providers.clear()), "names the event listener greeter"),
            (faults_if(|answers, _| answers.login_themes.clear()), "has the login theme brand"),
            (faults_if(|_, realm| realm.login_status = 500), "answers 500"),
            (faults_if(|_, realm| realm.login_page_themes = ["keycloak.v2".into()].into()), "without its theme"),
            (faults_if(|_, realm| realm.keys[0].certificate = Some("other".into())), "same key"),
            (faults_if(|_, realm| realm.published.clear()), "same key"),
        ] {
            assert!(found.starts_with("The realm shop ") && found.contains(expected), "{found}");
        }
    }
}
