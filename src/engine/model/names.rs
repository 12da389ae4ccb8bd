//! Names of other objects inside a field, such as the role in the condition of a flow.

use serde_json::Value;

use super::Fields;
use super::address::Address;
use super::descriptor::Handling;
use super::kind::Kind;
use super::live::Live;

/// A place in an object's fields that names another object.
#[derive(Clone, Copy)]
pub struct Name {
    field: &'static str,
    /// The keys that lead from the field to the name, through any lists. `key=value` is a filter.
    keys: &'static [&'static str],
    /// In an expression, the function that takes the name: `has-role(admin)`.
    function: Option<&'static str>,
    spelling: Spelling,
    applies: fn(&Fields) -> bool,
    /// Whether the object that is named has to exist.
    pub is_required: bool,
    /// Keycloak stores the id, so it follows a rename by itself.
    pub is_stored_as_id: bool,
}

#[derive(Clone, Copy)]
pub enum Spelling {
    /// A top-level object of this kind.
    Top(Kind),
    /// An object of this kind with the same parent.
    Sibling(Kind),
    GroupPath,
    /// A realm's role, or a clientId and one of its roles with this between them.
    Role(char),
}

impl Name {
    pub const fn new(field: &'static str, keys: &'static [&'static str], spelling: Spelling) -> Self {
        Self { field, keys, function: None, spelling, applies: |_| true, is_required: true, is_stored_as_id: false }
    }

    pub const fn optional(self) -> Self {
        Self { is_required: false, ..self }
    }

    pub const fn stored_as_id(self) -> Self {
        Self { is_stored_as_id: true, ..self }
    }

    pub const fn argument_of(self, function: &'static str) -> Self {
        Self { function: Some(function), ..self }
    }

    pub const fn only_if(self, applies: fn(&Fields) -> bool) -> Self {
        Self { applies, ..self }
    }
}

/// One name, with the object that Keycloak takes it for.
pub struct Reference {
    pub field: String,
    pub target: Address,
    pub name: Name,
}

/// Returns the objects that `fields` name. `object` is the object that has those fields.
pub fn references(live: &Live, object: &Address, fields: &Fields) -> Vec<Reference> {
    let mut found = Vec::new();
    for (field, value, name) in places(object, fields) {
        visit(&mut value.clone(), name.keys, name.function, &mut |text| {
            let target = name.spelling.read(live, object, text);
            found.extend(target.map(|target| Reference { field: field.clone(), target, name }));
        });
    }
    found
}

/// The fields that change once the object at `old` is at `new`, in the places that `include` picks.
pub fn renamed(
    live: &Live,
    (object, fields): (&Address, &Fields),
    (old, new): (&Address, &Address),
    include: impl Fn(&Name) -> bool,
) -> Fields {
    let mut changed = Fields::new();
    for (field, before, name) in places(object, fields).filter(|(.., name)| include(name)) {
        let mut value = changed.get(field).unwrap_or(before).clone();
        visit(&mut value, name.keys, name.function, &mut |text| {
            if let Some(target) = name.spelling.read(live, object, text).filter(|target| target.is_within(old)) {
                *text = name.spelling.write(&target.moved(old, new));
            }
        });
        changed.extend((value != *before).then(|| (field.clone(), value)));
    }
    changed
}

/// Whether an object of this kind can name others.
pub fn can_name(kind: Kind) -> bool {
    let descriptor = kind.descriptor();
    !descriptor.quirks.names.is_empty() || descriptor.fields.iter().any(|(_, it)| *it == Handling::NamesFlow)
}

/// Whether `fields` hold a name that may be that of a client's role.
pub fn may_name_client_role(object: &Address, fields: &Fields) -> bool {
    let mut found = false;
    for (_, value, name) in places(object, fields) {
        let Spelling::Role(separator) = name.spelling else { continue };
        visit(&mut value.clone(), name.keys, name.function, &mut |text| found |= text.contains(separator));
    }
    found
}

fn places<'a>(object: &Address, fields: &'a Fields) -> impl Iterator<Item = (&'a String, &'a Value, Name)> + use<'a> {
    const BOUND_FLOW: Name = Name::new("", &[], Spelling::Top(Kind::Flow)).stored_as_id();
    let kind = object.kind();
    fields.iter().flat_map(move |(field, value)| {
        let listed = kind.descriptor().quirks.names.iter().filter(move |it| it.field == field && (it.applies)(fields));
        let bound = kind.handles(field, Handling::NamesFlow).then_some(BOUND_FLOW);
        listed.copied().chain(bound).map(move |name| (field, value, name))
    })
}

fn visit(value: &mut Value, keys: &[&str], function: Option<&str>, each: &mut dyn FnMut(&mut String)) {
    match (value, keys.split_first()) {
        (Value::Array(items), _) => items.iter_mut().for_each(|item| visit(item, keys, function, each)),
        (Value::String(text), None) => match function {
            Some(function) => visit_arguments(text, function, each),
            None => each(text),
        },
        (object @ Value::Object(_), Some((key, rest))) => {
            // The steps of a flow are nested.
            object.get_mut("executions").into_iter().for_each(|steps| visit(steps, keys, function, each));
            let inner = match key.split_once('=') {
                Some((key, wanted)) => (object[key] == wanted).then_some(object),
                None => object.get_mut(key),
            };
            inner.into_iter().for_each(|inner| visit(inner, rest, function, each));
        }
        _ => {}
    }
}

fn visit_arguments(expression: &mut String, function: &str, each: &mut dyn FnMut(&mut String)) {
    let opening = format!("{function}(");
    let mut pieces: Vec<_> = expression.split(&opening).map(str::to_owned).collect();
    for piece in pieces.iter_mut().skip(1) {
        let argument = piece.split(')').next().unwrap_or_default().trim_matches([' ', '"']).to_owned();
        let mut changed = argument.clone();
        each(&mut changed);
        *piece = piece.replacen(&argument, &changed, 1);
    }
    *expression = pieces.join(&opening);
}

impl Spelling {
    /// `None` for a text that is empty, or an id.
    fn read(self, live: &Live, object: &Address, text: &str) -> Option<Address> {
        let is_id = text.len() == 36 && text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        let target = match self {
            Self::Top(kind) => Address::top(kind, text),
            Self::Sibling(kind) => object.parent().child(kind, text),
            Self::GroupPath => {
                let with_slash = Address::top(Kind::Group, text.trim_start_matches('/'));
                let nested = Address::group(text);
                if live.has(&with_slash) && !live.has(&nested) { with_slash } else { nested }
            }
            Self::Role(separator) => {
                let of_client = |(at, _)| Address::top(Kind::Client, &text[..at]).child(Kind::Role, &text[at + 1..]);
                let mut of_clients = text.rmatch_indices(separator).map(of_client);
                of_clients.find(|role| live.has(&role.parent())).unwrap_or(Address::top(Kind::Role, text))
            }
        };
        (!is_id && !target.name().is_empty()).then_some(target)
    }

    fn write(self, target: &Address) -> String {
        match self {
            Self::GroupPath => target.path(),
            Self::Role(separator) if target.is_of_client() => {
                format!("{}{separator}{}", target.parent().name(), target.name())
            }
            Self::Top(_) | Self::Sibling(_) | Self::Role(_) => target.name().to_owned(),
        }
    }
}
