//! Placeholders in realm files: Keycloak's `${NAME}` and `${NAME:default}`, and keycloak-config-cli's `$(env:NAME)`.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::engine::kinds::flow::looks_secret;
use std::borrow::Cow;

/// In capitals like a variable, but filled in by Keycloak's mappers at each login.
const OF_MAPPERS: [&str; 5] = ["ALIAS", "UUID", "NAMEID", "CLAIM", "ATTRIBUTE"];

#[derive(Clone, Default)]
pub struct Placeholders {
    /// From a KeycloakRealmImport: the name and the key of the Secret for each variable.
    pub secrets: BTreeMap<String, Value>,
}

pub struct Placeholder<'a> {
    pub place: Range<usize>,
    pub variable: &'a str,
    default: Option<&'a str>,
    /// False if the text may be a message key such as `${role_admin}`, which has the same form.
    is_certain: bool,
}

impl Placeholders {
    /// Returns the first certain placeholder in `text`.
    pub fn find<'a>(&self, text: &'a str) -> Option<Placeholder<'a>> {
        candidates(text).find(|found| found.is_certain || self.secrets.contains_key(found.variable))
    }

    /// Returns the first certain placeholder in any text or key of `value`.
    pub fn find_in<'a>(&self, value: &'a Value) -> Option<Placeholder<'a>> {
        match value {
            Value::String(text) => self.find(text),
            Value::Array(items) => items.iter().find_map(|item| self.find_in(item)),
            Value::Object(map) => map.iter().find_map(|(key, item)| self.find(key).or_else(|| self.find_in(item))),
            Value::Null | Value::Bool(_) | Value::Number(_) => None,
        }
    }

    /// Fills in what `lookup` or a default gives. Secrets stay placeholders, and so become references.
    pub fn fill(&self, value: &mut Value, lookup: &impl Fn(&str) -> Option<String>) {
        match value {
            Value::String(text) => *text = self.filled(text, lookup),
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill(item, lookup)),
            Value::Object(map) => {
                for (key, mut item) in std::mem::take(map) {
                    if !looks_secret(&key) && !matches!(&*key, "credentials" | "bindCredential") {
                        self.fill(&mut item, lookup);
                    }
                    map.insert(self.filled(&key, lookup), item);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn filled(&self, text: &str, lookup: &impl Fn(&str) -> Option<String>) -> String {
        let (mut filled, mut done) = (String::new(), 0);
        for found in candidates(text).filter(|found| !self.secrets.contains_key(found.variable)) {
            if let Some(value) =
                lookup(found.variable).or(found.default.map(str::to_owned)).filter(|_| found.place.start >= done)
            {
                filled += &text[done..found.place.start];
                filled += &value;
                done = found.place.end;
            }
        }
        filled + &text[done..]
    }
}

fn candidates(text: &str) -> impl Iterator<Item = Placeholder<'_>> {
    text.match_indices('$').filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let is_keycloaks = rest.starts_with('{');
        let (inner, _) =
            if is_keycloaks { rest[1..].split_once('}')? } else { rest.strip_prefix('(')?.split_once(')')? };
        let (separator, prefix) = if is_keycloaks { (":", "env.") } else { (":-", "env:") };
        let (name, default) =
            inner.split_once(separator).map_or((inner, None), |(name, default)| (name, Some(default)));
        let variable = name.strip_prefix(prefix).unwrap_or(name);
        let is_name = !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let is_in_capitals =
            !variable.contains(char::is_lowercase) && !OF_MAPPERS.contains(&variable.split('.').next()?);
        let is_certain = !is_keycloaks || default.is_some() || name != variable || is_in_capitals;
        (is_name || !is_keycloaks).then_some(Placeholder {
            place: start..start + inner.len() + 3,
            variable,
            default,
            is_certain,
        })
    })
}

/// Quotes placeholders that stand for a number or a flag. Both tools fill them in before they parse the JSON.
pub fn quote_bare(json: &str) -> Cow<'_, str> {
    let is_bare = |found: &Placeholder| {
        let key = json[..found.place.start].trim_end_matches([' ', '\t']).strip_suffix(':').map(str::trim_end);
        let ends_value = json[found.place.end..].trim_start().starts_with([',', '}']);
        ends_value && key.is_some_and(|key| key.ends_with('"') && !key.ends_with("\\\""))
    };
    let (mut quoted, mut done) = (String::new(), 0);
    for Placeholder { place, .. } in candidates(json).filter(is_bare) {
        if place.start >= done {
            quoted += &json[done..place.start];
            quoted += &Value::from(&json[place.clone()]).to_string();
            done = place.end;
        }
    }
    if done == 0 { json.into() } else { (quoted + &json[done..]).into() }
}
