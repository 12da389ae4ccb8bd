//! A role that comes with another.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor::link(
    &[(Kind::Role, "composites")],
    Shape::Roles,
    |live, address| Ok(live.path(&address.parent())?.at("composites")),
    request::link_role,
);
