//! What only clients have: secrets, logins with a ServiceAccount, SAML metadata and sharing.

pub mod kubernetes_login;
pub mod rotation;
pub mod saml;
pub mod sharing;

use serde_json::json;

use crate::api::client::ClientSpec;
use crate::engine::model::desired::Desired;
use crate::engine::model::json::set;
use crate::engine::model::problem::Problem;

impl Desired {
    pub fn client(client_id: &str, spec: &ClientSpec) -> Result<Self, Problem> {
        let mut document = json!(spec);
        spec.saml_metadata.iter().try_for_each(|metadata| saml::fill_in(&mut document, metadata))?;
        if spec.service_account_ref.is_some() && spec.service_accounts_enabled.is_none() {
            set(&mut document, "serviceAccountsEnabled", true);
        }
        let mut desired = Self::of_client(client_id, document)?;
        if let Some(shares) = &spec.shared_with {
            desired.set(&desired.root.clone(), sharing::SHARED_WITH, json!(shares).to_string().into());
        }
        Ok(desired)
    }
}
