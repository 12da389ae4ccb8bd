//! The real `step`, in a simulated cluster: followed through known situations, and explored exhaustively.

mod cluster;
mod diagram;
mod explore;
mod forecast;
mod guards;
mod moments;
mod operator;
mod rules;
mod upgrades;
mod versions;
mod world;
