//! Measurements on a real cluster, each beside its floor from the same run. `make bench` runs them.

mod backup;
mod clients;
mod growth;
mod impatience;
mod logins;
mod neighbours;
mod outage;
mod scale;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/cluster/support/mod.rs"]
mod support;
mod usage;

fn row(work: &str, result: &str) {
    println!("| {work} | {result} |");
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let parts: [(&str, fn()); 9] = [
        ("outage", outage::run),
        ("impatience", impatience::run),
        ("logins", logins::run),
        ("backup", backup::run),
        ("clients", clients::run),
        ("neighbours", neighbours::run),
        ("realms", scale::realms),
        ("scale", scale::run),
        ("growth", growth::run),
    ];
    let chosen: Vec<_> = std::env::args().filter(|word| parts.iter().any(|(name, _)| name == word)).collect();
    println!("| Work | Result |\n|---|---|");
    for (_, run) in parts.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name)) {
        run();
    }
}
