//! The changes that a reconcile would make, from the same comparison.

use super::address::Address;
use super::change::{Action, Change};
use super::converge::screen;
use super::declaration::{Declaration, assessor, share_renames};
use super::diff::Diff;
use super::inventory::Inventory;
use super::live::Live;
use super::ownership::Claim;
use super::problem::Problem;
use super::references::ServerInfo;
use super::removal;
use super::rotation::SecretStep;
use crate::api::Key;

#[derive(Default)]
pub struct DryRun {
    pub changes: Vec<Change>,
    pub reported: Vec<String>,
    pub problems: Vec<Problem>,
}

/// For each declaration, the changes that come first, and the comparison that follows them. `live` is left as it is
/// after those changes. The realm's declaration, if there is one, must be the first.
pub fn compare(
    live: &mut Live,
    realm: &Claim,
    declarations: &mut [Declaration],
    claims: impl Fn(&Key, &Address) -> bool,
    now: i64,
) -> Vec<(Vec<Change>, Diff)> {
    for declaration in &*declarations {
        live.objects.extend(live.unfold(&declaration.claim.root));
    }
    share_renames(declarations.iter_mut().collect());
    let mut assess = assessor(realm, claims, now);
    let compare = |declaration: &mut Declaration| {
        let mut first = Vec::new();
        loop {
            let mut diff = match assess(declaration, live) {
                Ok(diff) => diff,
                Err(problem) => return (first, Diff { problems: vec![problem], ..Diff::default() }),
            };
            let Some(change) = take_first(&declaration.claim, &mut diff, live) else {
                if let Some(SecretStep::Write(change)) = declaration.secret_step(live, now, String::new()) {
                    diff.writes.push(change);
                }
                return (first, diff);
            };
            assume(&change, &declaration.claim, live);
            first.push(change);
        }
    };
    declarations.iter_mut().map(compare).collect()
}

/// A change that the rest of the comparison depends on: a new realm, an adoption or a rename.
fn take_first(claim: &Claim, diff: &mut Diff, live: &Live) -> Option<Change> {
    if live.has(&claim.root) && !claim.holds(live) {
        return Some(Change::new(Action::Update, &claim.root, vec![claim.owner_edit()]));
    }
    let is_first = |write: &mut Change| {
        write.action == Action::Rename || (write.address == Address::REALM && write.action == Action::Create)
    };
    diff.writes.extract_if(.., is_first).next()
}

fn assume(change: &Change, claim: &Claim, live: &mut Live) {
    if let Some(from) = &change.from {
        return live.rename(from, &change.address);
    }
    let edits = change.edits.iter().cloned().chain(claim.attributes(live, &Inventory::default()));
    if change.action == Action::Create {
        live.objects = live.fresh().clone();
    }
    live.objects.entry(claim.root.clone()).or_default().extend(edits.map(|edit| (edit.field, edit.new)));
}

/// Takes the result of `compare`, once its removals say what they destroy.
pub fn conclude(
    live: &Live,
    declarations: &[Declaration],
    compared: Vec<(Vec<Change>, Diff)>,
    server: &ServerInfo,
) -> Vec<DryRun> {
    // A reference holds if its target is there, or is among the things to be made.
    let writes = compared.iter().flat_map(|(_, diff)| &diff.writes).filter(|write| write.action == Action::Create);
    let mut afterwards = Live::new(&live.realm, serde_json::Value::Null);
    afterwards.objects = live
        .objects
        .keys()
        .chain(writes.map(|write| &write.address))
        .map(|it| (it.clone(), Default::default()))
        .collect();
    let conclude = |(declaration, (mut changes, mut diff)): (&Declaration, (Vec<Change>, Diff))| {
        let reported = screen(declaration, &mut diff, &afterwards, server);
        let Diff { mut writes, removals, mut problems, lost } = diff;
        writes.retain(|write| {
            let missing = write.address.target().filter(|target| !afterwards.has(target) && !live.is_built_in(target));
            missing.map(|target| problems.push(Problem::missing(&target).at(&write.address))).is_none()
        });
        let schedule = removal::schedule(writes, removals, &declaration.removals, &declaration.desired, live);
        let is_clear = schedule.is_clear(&problems);
        schedule.report(&mut problems);
        problems.extend(lost);
        let last = [schedule.replacements, schedule.afterwards, schedule.removals].into_iter().filter(|_| is_clear);
        changes.extend(schedule.writes.into_iter().chain(last.flatten()));
        DryRun { changes, reported, problems }
    };
    declarations.iter().zip(compared).map(conclude).collect()
}
