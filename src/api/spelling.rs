//! The word that someone meant.

/// The known word that is at most three slips of the hand from `word`, and less than half of it.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |other: &str| strsim::osa_distance(&word.to_lowercase(), &other.to_lowercase());
    let (distance, nearest) = known.into_iter().map(|other| (distance(other), other)).min()?;
    (distance <= 3 && 2 * distance < word.len()).then_some(nearest)
}
