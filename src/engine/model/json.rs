//! Reads and changes JSON of any shape. Assigning through an index would panic on a reply of the wrong one.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().map(text)
}

pub fn column(list: &Value, field: &str) -> Value {
    items(list).iter().map(|item| item[field].clone()).collect()
}

pub fn entries(map: Value) -> impl Iterator<Item = (String, Value)> {
    (if let Value::Object(map) = map { map } else { Map::new() }).into_iter()
}

pub fn each<'a>(object: &'a mut Value, field: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

pub fn each_value<'a>(object: &'a mut Value, field: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(field).and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut)
}

/// Returns `field` for writing. If `object` is no object, it is first replaced by an empty object.
pub fn slot<'a>(object: &'a mut Value, field: &str) -> &'a mut Value {
    if !object.is_object() {
        *object = json!({});
    }
    &mut object[field]
}

pub fn set(object: &mut Value, field: &str, value: impl Into<Value>) {
    *slot(object, field) = value.into();
}

pub fn push(object: &mut Value, field: &str, item: impl Into<Value>) {
    match slot(object, field) {
        Value::Array(items) => items.push(item.into()),
        other => *other = Value::Array(vec![item.into()]),
    }
}

pub fn take(object: &mut Value, field: &str) -> Value {
    object.as_object_mut().and_then(|map| map.remove(field)).unwrap_or_default()
}

pub fn take_list(object: &mut Value, field: &str) -> Vec<Value> {
    if let Value::Array(list) = take(object, field) { list } else { Vec::new() }
}

/// Replaces the object under `field` by what it has under `inner`.
pub fn unwrap(object: &mut Value, field: &str, inner: &str) {
    let contents = take(&mut take(object, field), inner);
    set(object, field, contents);
}

/// Sets a field as `Fields` names it, such as `attributes.color`. `None` takes it out.
pub fn put(document: &mut Value, field: &str, value: Option<Value>) {
    let (object, key) = match field.split_once('.') {
        Some((map, key)) => (slot(document, map), key),
        None => (document, field),
    };
    *slot(object, key) = value.clone().unwrap_or_default();
    if value.is_none() {
        take(object, key);
    }
}

/// Hands each of `parts` to the item of `object[list]` that has its name under `key`. An item that is not there is
/// added: a file that is written by hand may refer to an object that it does not list.
pub fn distribute<T>(
    object: &mut Value,
    (list, key): (&str, &str),
    parts: impl IntoIterator<Item = (String, T)>,
    mut add: impl FnMut(&mut Value, T),
) {
    let mut all = take_list(object, list);
    let mut places: HashMap<_, _> = all.iter().map(|item| text(&item[key]).to_owned()).zip(0..).collect();
    for (name, part) in parts {
        let place = *places.entry(name).or_insert_with_key(|name| {
            all.push(json!({key: name}));
            all.len() - 1
        });
        add(&mut all[place], part);
    }
    set(object, list, all);
}
