//! Backups in S3, Google Cloud Storage or Azure. The login comes from each cloud's usual variables.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::buffered::BufWriter;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::prefix::PrefixStore;
use object_store::{Certificate, ClientOptions, ObjectStore, ObjectStoreExt, ObjectStoreScheme, RetryConfig};
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{Destination, File, Fill, Place};
use crate::database::authorities;

/// S3 takes 10,000 parts, so a file can have 160 GiB.
const PART_BYTES: usize = 16 << 20;
const LONGEST_SILENCE: Duration = Duration::from_mins(5);

pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    runtime: Handle,
}

impl Bucket {
    pub fn open(destination: &Destination) -> Result<Self> {
        let (url, endpoint) = (&destination.location, destination.endpoint.as_deref());
        let (scheme, prefix) = ObjectStoreScheme::parse(&url.parse()?)?;
        let options = ClientOptions::new()
            .with_timeout_disabled()
            .with_read_timeout(LONGEST_SILENCE)
            .with_no_system_certificates(true);
        let options = options.with_allow_http(endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")));
        let trusted = Certificate::from_pem_bundle(authorities::all().as_bytes())?;
        let options = trusted.into_iter().fold(options, ClientOptions::with_root_certificate);
        let retry = RetryConfig { max_retries: 6, retry_timeout: Duration::from_mins(1), ..RetryConfig::default() };
        let store: Box<dyn ObjectStore> = match scheme {
            ObjectStoreScheme::AmazonS3 => {
                let builder = AmazonS3Builder::from_env().with_url(url).with_client_options(options).with_retry(retry);
                // A value in a Secret often ends in a line break.
                let key = |name| std::env::var(name).into_iter().map(|value| value.trim().to_owned());
                let builder = key("AWS_ACCESS_KEY_ID").fold(builder, AmazonS3Builder::with_access_key_id);
                let builder = key("AWS_SECRET_ACCESS_KEY").fold(builder, AmazonS3Builder::with_secret_access_key);
                let builder = destination.region.iter().fold(builder, |builder, region| builder.with_region(region));
                // Not every store that speaks S3 can delete in bulk.
                Box::new(
                    endpoint
                        .into_iter()
                        .fold(builder, AmazonS3Builder::with_endpoint)
                        .with_disable_bulk_delete(true)
                        .build()?,
                )
            }
            ObjectStoreScheme::GoogleCloudStorage => {
                let builder =
                    GoogleCloudStorageBuilder::from_env().with_url(url).with_client_options(options).with_retry(retry);
                Box::new(endpoint.into_iter().fold(builder, GoogleCloudStorageBuilder::with_base_url).build()?)
            }
            ObjectStoreScheme::MicrosoftAzure => {
                let builder =
                    MicrosoftAzureBuilder::from_env().with_url(url).with_client_options(options).with_retry(retry);
                Box::new(endpoint.into_iter().fold(builder, |builder, it| builder.with_endpoint(it.into())).build()?)
            }
            _ => return Err(anyhow!("write a URL that begins with s3://, gs:// or az://")),
        };
        Ok(Self { store: Arc::new(PrefixStore::new(store, prefix)), runtime: Handle::current() })
    }
}

/// What the store said, without the timings and the request's id, which differ each time.
fn cause(error: impl Into<anyhow::Error>) -> anyhow::Error {
    let error = error.into();
    let text = error.root_cause().to_string();
    let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    match (element("Code"), element("Message")) {
        (Some(code), message) => anyhow!("the object store answers {code}: {}", message.unwrap_or_default()),
        (None, _) => anyhow!(text),
    }
}

impl Place for Bucket {
    fn list(&self) -> Result<Vec<File>> {
        let objects = self.runtime.block_on(self.store.list_with_delimiter(None)).map_err(cause)?.objects;
        let file = |object: object_store::ObjectMeta| {
            let modified = Timestamp::from_second(object.last_modified.timestamp())?;
            Ok(File { name: object.location.to_string(), size: object.size, modified })
        };
        objects.into_iter().map(file).collect()
    }

    fn read(&self, name: &str) -> Result<Box<dyn Read>> {
        let stream = self.runtime.block_on(self.store.get(&name.into())).map_err(cause)?.into_stream();
        Ok(Box::new(SyncIoBridge::new(StreamReader::new(stream))))
    }

    fn write(&self, name: &str, fill: Fill) -> Result<()> {
        let upload = BufWriter::with_capacity(self.store.clone(), name.into(), PART_BYTES).with_max_concurrency(2);
        let mut writer = std::io::BufWriter::with_capacity(1 << 20, SyncIoBridge::new(upload));
        let filled = fill(&mut writer).and_then(|()| Ok(writer.flush()?));
        let mut bridge = writer.into_parts().0;
        match filled {
            Ok(()) => bridge.shutdown().map_err(cause),
            Err(error) => {
                let _ = self.runtime.block_on(bridge.into_inner().abort());
                Err(cause(error))
            }
        }
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.runtime.block_on(self.store.delete(&name.into())).map_err(cause)
    }
}
