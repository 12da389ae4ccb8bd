//! A change as requests to the admin API. Descriptors write them down, and `io::write` sends them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::engine::model::change::{Action, Change};
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::json::{items, put, set, take, text};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::problem::Problem;
use crate::engine::model::{body, is_masked};
use crate::keycloak::Path;

/// The requests for one change, or the problem that keeps the change from being made.
pub type Script<'a> = Result<Vec<Request<'a>>, Problem>;

#[derive(Clone, Copy)]
pub struct WriteContext<'a> {
    pub live: &'a Live,
    pub desired: &'a Desired,
    pub inventory: &'a Inventory,
}

pub struct Request<'a> {
    pub method: Method,
    pub path: Path,
    pub body: Option<Value>,
    /// The part of the object to name if Keycloak refuses.
    pub about: Option<String>,
    /// What follows, given the reply to a GET, or the id of what a POST has made.
    pub then: Option<Box<dyn FnOnce(Value) -> Script<'a> + 'a>>,
    /// Where to delete what a POST has made, by its id, if what follows is refused.
    pub undo_at: Option<Path>,
}

impl<'a> Request<'a> {
    pub fn new(method: Method, path: Path, body: Option<Value>) -> Self {
        Self { method, path, body, about: None, then: None, undo_at: None }
    }

    pub fn get(path: Path, then: impl FnOnce(Value) -> Script<'a> + 'a) -> Self {
        Self::new(Method::GET, path, None).then(then)
    }

    pub fn post(path: Path, body: Value) -> Self {
        Self::new(Method::POST, path, Some(body))
    }

    pub fn put(path: Path, body: Value) -> Self {
        Self::new(Method::PUT, path, Some(body))
    }

    pub fn delete(path: Path) -> Self {
        Self::new(Method::DELETE, path, None)
    }

    /// Reads an object, and puts it back as `edit` makes it.
    pub fn modify(path: Path, edit: impl FnOnce(Value) -> Value + 'a) -> Self {
        Self::get(path.clone(), |stored| Ok(vec![Self::put(path, edit(object(stored)?))]))
    }

    pub fn about(self, part: &str) -> Self {
        Self { about: Some(part.to_owned()), ..self }
    }

    pub fn then(self, then: impl FnOnce(Value) -> Script<'a> + 'a) -> Self {
        Self { then: Some(Box::new(then)), ..self }
    }
}

/// Prepares a reply to be sent back in a PUT. Refuses anything but a JSON object, which would wipe Keycloak's copy.
pub fn object(mut reply: Value) -> Result<Value, Problem> {
    // Keycloak would look a realm's default groups up again, by paths that can mean other groups.
    take(&mut reply, "defaultGroups");
    if reply.is_object() { Ok(reply) } else { Err(crate::keycloak::Error::unexpected_reply().into()) }
}

pub fn script<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    (change.address.kind().descriptor().write)(context, change)
}

/// POST to the collection; GET and PUT, or DELETE, at the object's path.
pub fn standard<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (live, address) = (context.live, &change.address);
    Ok(vec![match change.action {
        Action::Create => Request::post(live.collection(address)?, body::new(live, change)),
        Action::Update | Action::Rename => Request::modify(live.path(change.source())?, move |stored| {
            with_secrets(context, change, body::changed(stored, change))
        }),
        Action::Remove => Request::delete(live.path(address)?),
    }])
}

/// Replaces masks in `body` with the declared secrets. Keycloak refuses a mask with some edits, such as a new LDAP URL.
fn with_secrets(context: WriteContext, change: &Change, mut body: Value) -> Value {
    let masked = context.live.get(change.source()).into_iter().flatten().filter(|(_, value)| is_masked(value));
    for edit in masked.filter_map(|(field, _)| context.desired.edit(&change.address, field)?.ok()) {
        put(&mut body, &edit.field, Some(edit.new));
    }
    body
}

/// Like `standard`. If another object has a value that must be unique, this one first gives up its own, so that two
/// can swap. `give_up` makes the value for the meantime from the old and the new one.
pub fn with_unique<'a>(
    context: WriteContext<'a>,
    change: &'a Change,
    is_taken: bool,
    give_up: fn(&mut Value, &Change),
) -> Script<'a> {
    let mut requests = standard(context, change)?;
    if is_taken && change.action == Action::Update {
        let first = Request::modify(context.live.path(&change.address)?, move |mut stored| {
            give_up(&mut stored, change);
            stored
        });
        requests.insert(0, first);
    }
    Ok(requests)
}

/// Changes one item by reading the whole list under `field` and writing it back.
pub fn in_list<'a>(context: WriteContext<'a>, change: &'a Change, field: &'static str) -> Script<'a> {
    let edit = move |stored: Value| {
        let mut list = items(&stored[field]).to_vec();
        let place = list.iter().position(|item| text(&item["name"]) == change.source().name());
        match (change.action, place) {
            (Action::Remove, Some(place)) => drop(list.remove(place)),
            (Action::Remove, None) => {}
            (_, Some(place)) => list[place] = body::changed(list[place].take(), change),
            (_, None) => list.push(body::new(context.live, change)),
        }
        let mut body = json!({});
        set(&mut body, field, list);
        body
    };
    Ok(vec![Request::modify(context.live.collection(&change.address)?, edit)])
}

/// A link that is made by PUT, at its target's id.
pub fn link_by_id<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let path = live.collection(&change.address)?.item(live.id(&change.address.target().unwrap_or_default())?);
    Ok(vec![Request::new(if change.action == Action::Remove { Method::DELETE } else { Method::PUT }, path, None)])
}

/// A link to a role, in one list for all roles.
pub fn link_role<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    role_at(live, change, live.collection(&change.address)?)
}

/// A link to a role, where the realm's roles and each client's have a list of their own.
pub fn map_role<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (lists, role) = (live.collection(&change.address)?, change.address.target().unwrap_or_default());
    live.id(&role)?;
    let is_of_client = role.parent().kind() == Kind::Client;
    role_at(
        live,
        change,
        if is_of_client { lists.at("clients").item(live.id(&role.parent())?) } else { lists.at("realm") },
    )
}

fn role_at<'a>(live: &Live, change: &Change, list: Path) -> Script<'a> {
    let method = if change.action == Action::Remove { Method::DELETE } else { Method::POST };
    Ok(vec![Request::new(method, list, Some(body::role(live, &change.address.target().unwrap_or_default())?))])
}
