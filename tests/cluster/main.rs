//! Tests on a real cluster, with the operator running as a pod from the chart. `make test` runs them.

mod chart;
mod guards;
mod input;
mod operator;
mod real_server;
mod server;
mod support;
mod upgrades;
