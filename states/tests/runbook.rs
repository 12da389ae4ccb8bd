//! The runbook has a page for each state, and explains every reason.

use states::{Reason, State};
use strum::IntoEnumIterator;

#[test]
fn every_reason_is_explained_on_the_page_of_a_state() {
    let page =
        |state| std::fs::read_to_string(format!("{}/../docs/states/{state}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let pages: String = State::iter().map(page).collect();
    let missing: Vec<_> = Reason::iter().filter(|reason| !pages.contains(&format!("`{reason}`"))).collect();
    assert_eq!(missing, []);
}
