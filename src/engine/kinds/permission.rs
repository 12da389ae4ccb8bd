//! A policy that ties other policies to resources or scopes.

use super::policy;
use super::prelude::*;

pub static DESCRIPTOR: Descriptor =
    Descriptor { parents: &[(Kind::Authorization, "permissions")], normalize: already_in_shape, ..policy::DESCRIPTOR };
