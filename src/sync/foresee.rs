//! The changes that converging would make, from the same assessment, with no write.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::catalog::Catalog;
use super::converge::assessor;
use super::write::Writer;
use crate::api::Key;
use crate::keycloak::{Error, Server};
use crate::model::address::{Address, Kind};
use crate::model::change::{Action, Change};
use crate::model::credentials::Step;
use crate::model::ledger::Ledger;
use crate::model::live::Live;
use crate::model::mark::Claim;
use crate::model::problem::Problem;
use crate::model::subject::Subject;

#[derive(Default)]
pub struct Outlook {
    pub changes: Vec<Change>,
    pub reported: Vec<String>,
    pub problems: Vec<Problem>,
}

/// One outlook for each subject. The realm's subject, if there is one, comes first.
pub async fn foresee(
    server: Option<&Server>,
    mut live: Live,
    realm: &Claim,
    subjects: &mut [Subject],
    claims: impl Fn(&Key, &Address) -> bool,
) -> Result<Vec<Outlook>, Error> {
    let mut outlooks: Vec<_> = subjects.iter().map(|_| Outlook::default()).collect();
    // All else follows from what the realm's first write leaves: a new realm, or an adopted one.
    if let Some(subject) =
        subjects.first_mut().filter(|subject| subject.claim.root == Address::REALM && !subject.claim.holds(&live))
        && let Ok(diff) = subject.assess(&live, |key| claims(key, &Address::REALM), 0)
    {
        let mut edits = subject.claim.marks(&live, &Ledger::default());
        if live.has(&Address::REALM) {
            outlooks[0].changes.push(Change::new(Action::Update, &Address::REALM, edits[..1].to_vec()));
        } else {
            live.objects = live.fresh().clone();
            edits.extend(diff.changes[0].edits.clone());
            outlooks[0].changes = diff.changes;
        }
        live.objects.entry(Address::REALM).or_default().extend(edits.into_iter().map(|edit| (edit.field, edit.new)));
    }
    let mut assess = assessor(realm, claims);
    for (subject, outlook) in subjects.iter_mut().zip(&mut outlooks) {
        live.objects.extend(live.unfold(&subject.claim.root));
        let mut diff = match assess(subject, &live) {
            Ok(diff) => diff,
            Err(problem) => {
                outlook.problems.push(problem);
                continue;
            }
        };
        if live.has(&subject.claim.root) && !subject.claim.holds(&live) {
            let owner = subject.claim.marks(&live, &Ledger::default())[..1].to_vec();
            diff.changes.push(Change::new(Action::Update, &subject.claim.root, owner));
        }
        if let Some(Step::Write(change)) = subject.credentials_step(&live, Timestamp::now().as_second(), String::new())
        {
            diff.changes.push(change);
        }
        let (reported, due): (Vec<_>, Vec<_>) =
            diff.changes.into_iter().partition(|change| subject.only_reports(change));
        outlook.reported = reported.iter().map(Change::place).collect();
        outlook.changes.extend(due);
        outlook.problems = diff.problems;
    }

    // A reference holds if its target is there, or is among the things to be made.
    let made = outlooks.iter().flat_map(|outlook| &outlook.changes).filter(|change| change.action == Action::Create);
    let made: BTreeSet<_> = made.map(|change| change.address.clone()).collect();
    for address in made {
        live.objects.entry(address).or_default();
    }
    let catalog = Catalog::default();
    for outlook in &mut outlooks {
        for mut change in std::mem::take(&mut outlook.changes) {
            let missing = change
                .address
                .target()
                .filter(|target| !(live.has(target) || (target.kind() == Kind::Role && live.is_built_in(target))));
            if let Some(target) = missing {
                outlook.problems.push(Problem::missing(&target).at(&change.address));
            } else if match server {
                Some(server) => Writer::new(server, &live, &catalog).vet(&mut change, &mut outlook.problems).await?,
                None => true,
            } {
                outlook.changes.push(change);
            }
        }
    }
    Ok(outlooks)
}
