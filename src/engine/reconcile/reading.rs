//! What has to be read for a declaration.

use super::declaration::Declaration;
use crate::engine::model::address::Address;
use crate::engine::model::descriptor::Handling;
use crate::engine::model::live::Live;
use crate::engine::model::names;
use crate::engine::model::selection::Selection;

impl Selection {
    pub fn add_desired(&mut self, declaration: &Declaration) {
        let desired = &declaration.desired;
        desired.objects.keys().chain(desired.renamed_from.values()).for_each(|address| self.add(address));
        for object in desired.objects.keys().filter(|it| names::can_name(it.kind())) {
            self.client_parts |= names::may_name_client_role(object, &desired.plain_fields(object));
        }
        if desired.renamed_from.keys().any(|it| it.kind().can_be_named()) {
            self.add_namers();
        }
        if declaration.manages_everything {
            self.add_all_but_users();
        }
        // A key rotation depends on the clients' protocols and token lifespans.
        self.clients |= self.client_parts || declaration.keys.is_used();
    }

    /// Adds what was declared before and no longer is, and all that its removal is judged by.
    pub fn add_dropped(&mut self, declaration: &Declaration, live: &Live) {
        let (desired, root) = (&declaration.desired, &declaration.claim.root);
        // The comparison reports an unreadable inventory.
        let inventory = declaration.stored_inventory(live).unwrap_or_default();
        let dropped = inventory.0.iter().filter(|(address, entry)| !desired.has(address) && !entry.is_settled());
        for (address, entry) in dropped {
            // A link is only read with its parent, which may have been disabled since.
            [address, &address.parent()].into_iter().chain(&entry.former).for_each(|it| self.add(it));
            if address.kind().can_be_named() {
                self.add_all_that_points();
            }
        }
        let is_made_anew = |(address, former): (&Address, &Address)| live.has(address) && live.has(former);
        let changes_type = |it: &Address| {
            let mut fields = desired.objects[it].keys().filter(|field| it.kind().handles(field, Handling::Recreates));
            it.kind().can_be_named()
                && live.has(it)
                && fields.any(|field| desired.plain(it, field) != live.value(it, field))
        };
        if desired.renamed_from.iter().any(is_made_anew) || desired.objects.keys().any(changes_type) {
            self.add_all_that_points();
        }
        // Turning off service accounts or authorization removes their contents, so those must be read.
        let was_declared = |field| inventory.0.get(root).is_some_and(|entry| entry.digests.contains_key(field));
        let (account, has) = (desired.plain(root, SERVICE_ACCOUNTS), |field| live.value(root, field) == true);
        let drops_account =
            has(SERVICE_ACCOUNTS) && (account == false || (account.is_null() && was_declared(SERVICE_ACCOUNTS)));
        self.client_parts |= drops_account
            || has("authorizationServicesEnabled")
                && ["publicClient", "bearerOnly"].iter().any(|it| desired.plain(root, it) == true);
        // A tenant's adoption is judged by all that the client contains.
        let claim = &declaration.claim;
        self.client_parts |=
            declaration.is_of_tenant() && claim.adopt && live.has(root) && !claim.is_of_namespace(live);
        self.clients |= self.client_parts;
    }
}

const SERVICE_ACCOUNTS: &str = "serviceAccountsEnabled";
