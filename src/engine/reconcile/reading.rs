//! What has to be read for a declaration.

use super::declaration::Declaration;
use crate::engine::model::inventory::Note;
use crate::engine::model::live::Live;
use crate::engine::model::marks::owner;
use crate::engine::model::selection::Selection;
use crate::engine::safety::ownership::Claim;

impl Selection {
    pub fn add_desired(&mut self, declaration: &Declaration) {
        let desired = &declaration.desired;
        desired.objects.keys().chain(desired.renamed_from.values()).for_each(|address| self.add(address));
    }

    /// Adds what was declared before and no longer is.
    pub fn add_dropped(&mut self, declaration: &Declaration, live: &Live) {
        // If it cannot be read, the comparison says so.
        for (address, entry) in declaration.claim.inventory(live).unwrap_or_default().0 {
            if !declaration.desired.has(&address) && entry.note != Some(Note::Disabled) {
                self.add(&address);
                // A link is only read with its holder, which may have been disabled since.
                self.add(&address.parent());
                // Any client may link to it.
                self.client_parts |= address.kind().is_linked_to();
            }
        }
        // An adoption is judged by all that the client holds.
        let Claim { key, root, adopt, .. } = &declaration.claim;
        let is_adopting =
            live.has(root) && owner(live, root).as_ref() != Some(key) && (*adopt || declaration.claim.holds(live));
        self.client_parts |= declaration.is_of_tenant() && is_adopting;
        self.clients |= self.client_parts;
    }
}
