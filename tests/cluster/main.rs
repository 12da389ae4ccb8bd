//! Tests on a real cluster, with the operator running as a pod from the chart. `make test` runs them.

mod bad_replies;
mod chart;
mod checks;
mod classic_upgrade;
mod clients;
mod company;
mod contents;
mod deleting;
mod edits;
mod guards;
mod holder;
mod input;
mod monitoring;
mod operator;
mod pausing;
mod platform;
mod promises;
mod realms;
mod restores;
mod rotation;
mod server;
mod support;
mod tasks;
mod tenants;
mod upgrades;
