//! Reads a list to its end, within bounds.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt};
use serde_json::value::RawValue;

use super::pace::paced;
use crate::api::digest::digest;
use crate::keycloak::{Error, MAX_REPLY_BYTES, Path, Server};

/// For clients that are not in its cache, Keycloak takes a time that grows with the square of the page:
/// a minute for 1,500.
pub const PAGE: usize = 250;
pub const MAX_ITEMS: usize = 100_000;
const PAGES_AT_ONCE: usize = 3;

pub async fn all(server: &Server, list: &Path, page: usize) -> Result<Vec<Box<RawValue>>, Error> {
    let items = at_least(server, list, page, MAX_ITEMS + 1).await?;
    if items.len() > MAX_ITEMS {
        Err(Error::BadReply(format!("a list is over the limit of {MAX_ITEMS} items")))
    } else {
        Ok(items)
    }
}

pub fn parsed(items: Vec<Box<RawValue>>) -> Result<Vec<serde_json::Value>, Error> {
    items.iter().map(|item| serde_json::from_str(item.get()).map_err(|_| Error::unexpected_reply())).collect()
}

/// Reads pages until the list ends, or at least `enough` items are read.
pub async fn at_least(server: &Server, list: &Path, page: usize, enough: usize) -> Result<Vec<Box<RawValue>>, Error> {
    // Pages overlap, so that an item does not slip between two when another is deleted meanwhile.
    let max = page + 1;
    let read = async |number: usize| {
        let path = list.clone().with("first", &(number * page).to_string()).with("max", &max.to_string());
        server.get::<Vec<Box<RawValue>>>(&path).await
    };
    let (mut further, mut latest) = (paced(1..).map(&read).buffered(PAGES_AT_ONCE), read(0).await?);
    let (mut items, mut seen, mut bytes) = (Vec::new(), HashSet::new(), 0);
    loop {
        let (is_full, before) = (latest.len() == max, items.len());
        items.extend(latest.into_iter().filter(|item| seen.insert(digest(item))));
        bytes += items[before..].iter().map(|item| item.get().len()).sum::<usize>();
        if bytes > MAX_REPLY_BYTES {
            return Err(Error::too_large());
        } else if !is_full || items.len() >= enough {
            return Ok(items);
        } else if items.len() == before {
            return Err(Error::BadReply("a list repeats its pages".to_owned()));
        }
        latest = further.try_next().await?.unwrap_or_default();
    }
}
