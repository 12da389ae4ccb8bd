//! The real `step`, in a simulated cluster: followed through known situations, and explored exhaustively.

mod backups;
mod checks;
mod cluster;
mod diagram;
mod explore;
mod forecast;
mod guards;
mod holder;
mod moments;
mod nodes;
mod old_workload;
mod operator;
mod patches;
mod restores;
mod rules;
mod takeover;
mod upgrades;
mod versions;
mod world;
