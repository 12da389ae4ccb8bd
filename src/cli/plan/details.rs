//! A changed field as lines that can be reviewed: one for each step, attribute or list item that differs. Pure.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::engine::model::compare::is_blank;
use crate::engine::model::json::{items, text};

/// The fields by which an item of a list is known, in the order of preference.
const NAMES: [&str; 7] = ["subFlow", "authenticator", "name", "alias", "executor", "condition", "uses"];
/// The steps of a sub-flow.
const NESTED: &str = "executions";
/// Keycloak names a step's config if the spec does not.
const FILLED_IN: &str = "configAlias";

pub fn lines(path: &str, old: &Value, new: &Value) -> Vec<String> {
    let is_a = |test: fn(&Value) -> bool| [old, new].iter().all(|it| test(it) || it.is_null());
    match (old, new) {
        _ if old == new => Vec::new(),
        _ if is_a(Value::is_array) && !(is_single_text(old) && is_single_text(new)) => {
            of_list(path, items(old), items(new))
        }
        _ if is_a(Value::is_object) => {
            let fields =
                BTreeSet::from_iter([old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()));
            let differs = |field: &&String| {
                let (old, new) = (&old[field.as_str()], &new[field.as_str()]);
                !(new.is_null() && (is_blank(old) || *field == FILLED_IN))
                    && !(old.is_null() && is_blank(new) && !new.is_object())
            };
            let below = |field: &String| if field == NESTED { path.to_owned() } else { format!("{path} > {field}") };
            let inner =
                Vec::from_iter(fields.into_iter().filter(differs).flat_map(|it| lines(&below(it), &old[it], &new[it])));
            // An empty object can mean something, as a validator without settings does.
            if inner.is_empty() && old.is_null() != new.is_null() {
                vec![format!("{path}: {old} -> {new}")]
            } else {
                inner
            }
        }
        _ => vec![format!("{path}: {old} -> {new}")],
    }
}

/// Keycloak keeps each setting of a component as a list of one.
fn is_single_text(list: &Value) -> bool {
    matches!(items(list), [Value::String(_)])
}

fn of_list(path: &str, old: &[Value], new: &[Value]) -> Vec<String> {
    let (old, new) = (named(old), named(new));
    let find = |list: &[(String, &Value)], name: &str| {
        list.iter().find(|(own, _)| own == name).map(|(_, item)| (*item).clone())
    };
    let mut found = Vec::new();
    for (name, item) in old.iter().filter(|(name, _)| find(&new, name).is_none()) {
        found.extend(whole(path, '-', name, item));
    }
    for (name, item) in &new {
        found.extend(match find(&old, name) {
            Some(before) => lines(&format!("{path} > {name}"), &before, item),
            None => whole(path, '+', name, item),
        });
    }
    let order = |list: &[(String, &Value)], other| {
        Vec::from_iter(
            list.iter()
                .filter(|(name, item)| item.is_object() && find(other, name).is_some())
                .map(|(name, _)| name.clone()),
        )
    };
    if order(&old, &new) != order(&new, &old) {
        found.push(format!("{path}: the order becomes {}", order(&new, &new).join(", ")));
    }
    found
}

/// An item that comes or goes, and each step in it.
fn whole(path: &str, sign: char, name: &str, item: &Value) -> Vec<String> {
    let mut rest = item.as_object().cloned().unwrap_or_default();
    rest.retain(|field, value| field != NESTED && text(value) != name && !value.is_null());
    let own =
        if rest.is_empty() || name.starts_with('{') { String::new() } else { format!(" {}", Value::Object(rest)) };
    let steps = named(items(&item[NESTED]))
        .into_iter()
        .flat_map(|(step, item)| whole(&format!("{path} > {name}"), sign, &step, item));
    [format!("{path}: {sign} {name}{own}")].into_iter().chain(steps).collect()
}

/// An item without a name goes by its value. A name that comes again is numbered.
fn named(list: &[Value]) -> Vec<(String, &Value)> {
    let mut used = BTreeSet::new();
    let name_of =
        |item: &Value| NAMES.iter().find_map(|field| item[field].as_str()).map_or(item.to_string(), str::to_owned);
    let mut unique = |name: String| {
        let mut candidates = [name.clone()].into_iter().chain((2..).map(|number| format!("{name} #{number}")));
        candidates.find(|it| used.insert(it.clone())).unwrap_or_default()
    };
    list.iter().map(|item| (unique(name_of(item)), item)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(field: &str, old: &str, new: &str) -> Vec<String> {
        let [old, new] = [old, new].map(|text| serde_saphyr::from_str::<Value>(text).unwrap());
        lines(field, &old, &new)
    }

    #[test]
    fn a_flow_has_one_line_for_each_step_that_changes() {
        let old = "[{authenticator: cookie, requirement: ALTERNATIVE}, {subFlow: forms, description: '', requirement: ALTERNATIVE,
            executions: [{authenticator: password, requirement: REQUIRED}, {authenticator: otp, configAlias: a, config: {n: '1'}}]}]";
        let new = "[{authenticator: cookie, requirement: REQUIRED}, {subFlow: forms, requirement: ALTERNATIVE,
            executions: [{authenticator: otp, config: {n: '1'}}, {subFlow: more, executions: [{authenticator: otp}]}]}]";
        assert_eq!(
            changes("executions", old, new),
            [
                r#"executions > cookie > requirement: "ALTERNATIVE" -> "REQUIRED""#,
                r#"executions > forms: - password {"requirement":"REQUIRED"}"#,
                "executions > forms: + more",
                "executions > forms > more: + otp",
            ]
        );
    }

    #[test]
    fn lists_show_their_items_and_their_order() {
        assert_eq!(changes("redirectUris", "[a, b]", "[b, c]"), [r#"redirectUris: - "a""#, r#"redirectUris: + "c""#]);
        assert_eq!(changes("config.priority", "['1']", "['2']"), [r#"config.priority: ["1"] -> ["2"]"#]);
        assert_eq!(
            changes(
                "attributes",
                "[{name: a, validations: {}}, {name: b}]",
                "[{name: b}, {name: a, validations: {email: {}}}]"
            ),
            ["attributes > a > validations > email: null -> {}", "attributes: the order becomes b, a"]
        );
    }
}
