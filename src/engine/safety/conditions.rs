//! The roles, groups and attributes that can make a login stricter: those that a flow's step or a negative policy names.

use std::collections::BTreeSet;

use crate::engine::kinds::flow;
use crate::engine::model::address::Address;
use crate::engine::model::json::text;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::{Fields, names};

/// The keys of a step's config that name an attribute of the user.
const ATTRIBUTE_KEYS: [&str; 2] = ["attribute_name", "otpControlAttribute"];

pub struct Conditions<'a> {
    live: &'a Live,
    named: BTreeSet<Address>,
    attributes: BTreeSet<&'a str>,
}

impl<'a> Conditions<'a> {
    pub fn of(live: &'a Live) -> Self {
        let (mut named, mut attributes) = (BTreeSet::new(), BTreeSet::new());
        let is_negative = |fields: &Fields| fields.get("logic").is_some_and(|logic| logic == "NEGATIVE");
        for (object, fields) in live.namers().filter(|(it, fields)| it.kind() == Kind::Flow || is_negative(fields)) {
            named.extend(names::references(live, object, fields).into_iter().map(|reference| reference.target));
            for step in fields.get("executions").into_iter().flat_map(flow::steps) {
                attributes.extend(ATTRIBUTE_KEYS.map(|key| text(&step["config"][key])));
            }
        }
        Self { live, named, attributes }
    }

    pub fn ask_for_attribute(&self, name: &str) -> bool {
        self.attributes.contains(name)
    }

    /// Whether a condition names this role or group, or a role that comes with it.
    pub fn depend_on(&self, target: &Address) -> bool {
        let (mut open, mut reached) = (vec![target.clone()], BTreeSet::new());
        while let Some(next) = open.pop() {
            // A member of a group has the roles of the groups above it too.
            for object in next.ancestors().filter(|object| reached.insert(object.clone())) {
                let links =
                    [Kind::Composite, Kind::RoleMapping].into_iter().flat_map(|kind| self.live.children(&object, kind));
                open.extend(links.filter_map(Address::target));
            }
        }
        !reached.is_disjoint(&self.named)
    }
}
