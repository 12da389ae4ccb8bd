//! Sends the requests of one change. No other code writes to a realm.

use reqwest::Method;
use serde_json::Value;

use crate::engine::model::change::Change;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::live::Live;
use crate::engine::model::problem::Problem;
use crate::engine::model::request;
use crate::engine::model::request::{Request, Script, WriteContext};
use crate::engine::reconcile::converge::Refusal;
use crate::keycloak::{Error, Path, Server};

/// The outer error ends the reconcile. After the inner one, other changes may still work.
pub type Written = Result<Result<(), Refusal>, Error>;

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub server: &'a Server,
    /// An object that was read this moment, and need not be read again.
    pub just_read: Option<(&'a Path, &'a Value)>,
}

impl<'a> Writer<'a> {
    pub fn new(server: &'a Server) -> Self {
        Self { server, just_read: None }
    }

    pub async fn write(&self, context: WriteContext<'_>, change: &Change) -> Written {
        self.run(request::script(context, change)).await
    }

    async fn run(&self, script: Script<'_>) -> Written {
        let requests = match script {
            Ok(requests) => requests,
            Err(problem) => return Ok(Err(Refusal { problem, is_race: false })),
        };
        for Request { method, path, body, about, then, undo_at } in requests {
            let reply = match self.send(method, &path, body.as_ref()).await {
                Ok(reply) => reply,
                Err(error @ Error::Refused { status, .. }) => {
                    let problem =
                        about.iter().fold(Problem::from(error), |problem, part| problem.at(format!("{part:?}")));
                    return Ok(Err(Refusal { problem, is_race: matches!(status, 404 | 409) }));
                }
                Err(error) => return Err(error),
            };
            let undo = undo_at.zip(reply.as_str()).map(|(list, id)| list.item(id));
            if let Some(then) = then
                && let Err(refusal) = Box::pin(self.run(then(reply))).await?
            {
                Box::pin(self.run(Ok(Vec::from_iter(undo.map(Request::delete))))).await?.ok();
                return Ok(Err(refusal));
            }
        }
        Ok(Ok(()))
    }

    async fn send(&self, method: Method, path: &Path, body: Option<&Value>) -> Result<Value, Error> {
        if let Some((_, object)) = self.just_read.filter(|(read, _)| method == Method::GET && *read == path) {
            return Ok(object.clone());
        }
        let reply = self.server.call(method.clone(), path, body).await;
        match method {
            Method::GET => Ok(reply?.json_or_null()?),

            _ => Ok(reply?.created.into()),
        }
    }
}

/// Makes one change outside a reconcile, without a spec or an inventory.
pub async fn write_alone(server: &Server, live: &Live, change: &Change) -> Result<(), Problem> {
    let context = WriteContext { live, desired: &Desired::default(), inventory: &Inventory::default() };
    Writer::new(server).write(context, change).await?.map_err(|refusal| refusal.problem)
}
