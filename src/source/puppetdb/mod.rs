//! A live PuppetDB as a [`Source`]. It only ever reads: no path here leads to the command or admin endpoints.
//!
//! Start at [`PuppetDb`], which tries each server in turn. `rows` cuts an answer into rows as it arrives, `failure`
//! explains what went wrong, `steering` keeps queries off the history, `client` and `tls` set up credentials, and
//! `health` reads the server's own status.

mod client;
mod failure;
mod health;
mod rows;
mod steering;
mod tls;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::{Client, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use url::Url;

use self::failure::RequestFailure;
use self::rows::RowSplitter;
use super::{Health, Origin, RowSink, Source};
use crate::config::puppetdb::PuppetDbConnection;
use crate::pql::{self, Delivery, Query};
use crate::problem::Result;

/// For error pages and the small documents about the server.
const LONGEST_SHORT_REPLY: usize = 1 << 20;

pub struct PuppetDb {
    /// One for each of `urls`.
    clients: Vec<Client>,
    urls: Vec<Url>,
    passage: Option<Arc<dyn Passage>>,
    /// Where the next request starts, so that a dead server costs its time-out once.
    preferred: AtomicUsize,
    stall_timeout: Duration,
    /// Until a server refuses the parameter, as those before 8.0 do.
    takes_timeout: AtomicBool,
}

/// A way to servers that this machine cannot reach by itself.
#[async_trait]
pub trait Passage: Send + Sync {
    /// The local socket that stands for a server.
    fn socket(&self, host: &str, port: u16) -> PathBuf;

    /// Makes sure that the socket answers.
    async fn open(&self, host: &str, port: u16) -> Result<()>;
}

impl PuppetDb {
    /// Reads the certificates and the token. Nothing is sent yet.
    pub fn new(connection: &PuppetDbConnection) -> Result<Self> {
        let client = client::build(connection, None)?;
        Ok(Self::of(connection, vec![client; connection.urls.len()], None))
    }

    pub fn through(connection: &PuppetDbConnection, passage: Arc<dyn Passage>) -> Result<Self> {
        let client = |url| {
            let (host, port) = host_and_port(url);
            client::build(connection, Some(passage.socket(host, port)))
        };
        let clients = connection.urls.iter().map(client).collect::<Result<_>>()?;
        Ok(Self::of(connection, clients, Some(passage)))
    }

    fn of(connection: &PuppetDbConnection, clients: Vec<Client>, passage: Option<Arc<dyn Passage>>) -> Self {
        Self {
            clients,
            urls: connection.urls.clone(),
            passage,
            preferred: AtomicUsize::new(0),
            stall_timeout: connection.stall_timeout,
            takes_timeout: AtomicBool::new(true),
        }
    }

    /// Each server once, from the one that answered last.
    fn servers(&self) -> impl Iterator<Item = (usize, &Url)> {
        self.urls.iter().enumerate().cycle().skip(self.preferred.load(Relaxed)).take(self.urls.len())
    }

    fn log_failure(&self, server: &Url, failure: &RequestFailure) {
        tracing::warn!(server = shown_url(server), why = failure.summary(self.stall_timeout), "request failed");
    }

    /// A GET, or with a body a POST.
    async fn send(&self, server: &Url, path: &str, body: Option<&Value>) -> Result<Response, RequestFailure> {
        if let Some(passage) = &self.passage {
            let (host, port) = host_and_port(server);
            passage.open(host, port).await.map_err(RequestFailure::NoPassage)?;
        }
        let client = &self.clients[self.urls.iter().position(|url| url == server).unwrap_or_default()];
        let url = format!("{server}{path}");
        let request = body.map_or_else(|| client.get(&url), |body| client.post(&url).json(body));
        let response = request.send().await?;
        match response.status() {
            StatusCode::OK => Ok(response),
            status => Err(RequestFailure::Status(status, short_reply(response).await.unwrap_or_default())),
        }
    }

    async fn document<T: DeserializeOwned>(
        &self,
        server: &Url,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, RequestFailure> {
        let text = short_reply(self.send(server, path, body).await?).await?;
        serde_json::from_str(&text).map_err(|_| RequestFailure::NotPuppetDb(text))
    }

    /// A small document from the first server that gives it.
    async fn document_from_any<T: DeserializeOwned>(&self, path: &str) -> Result<(&Url, T)> {
        let mut failures = Vec::new();
        for (index, server) in self.servers() {
            log_failover(&failures, server);
            let started = Instant::now();
            match self.document(server, path, None).await {
                Ok(document) => {
                    let ms = started.elapsed().as_millis();
                    tracing::info!(server = shown_url(server), ms, path, "request answered");
                    self.preferred.store(index, Relaxed);
                    return Ok((server, document));
                }
                Err(failure) => {
                    self.log_failure(server, &failure);
                    failures.push((server, failure));
                }
            }
        }
        Err(failure::explain(failures, self.stall_timeout))
    }

    async fn ask(&self, server: &Url, query: &Query) -> Result<Response, RequestFailure> {
        const PATH: &str = "pdb/query/v4";
        const DROP_JOINS: &str = "optimize_drop_unused_joins";
        let mut body = Map::from_iter([("query".into(), pql::request_form(query))]);
        if query.delivery == Delivery::TimeLimited && self.takes_timeout.load(Relaxed) {
            body.insert("timeout".into(), self.stall_timeout.as_secs().max(1).into());
        }
        loop {
            match self.send(server, PATH, Some(&body.clone().into())).await {
                Err(RequestFailure::Status(StatusCode::BAD_REQUEST, message))
                    if message.contains("'timeout'") && body.contains_key("timeout") =>
                {
                    self.takes_timeout.store(false, Relaxed);
                    body.remove("timeout");
                }
                // Some releases of PuppetDB 8 and OpenVoxDB optimise away a join that the query needs.
                Err(RequestFailure::Status(StatusCode::INTERNAL_SERVER_ERROR, message))
                    if !body.contains_key(DROP_JOINS)
                        && (message.contains("missing FROM-clause")
                            || query.to_string().contains("report_environment")) =>
                {
                    tracing::warn!(server = shown_url(server), why = "HTTP 500", "retrying with every join kept");
                    body.insert(DROP_JOINS.into(), false.into());
                }
                answer => return answer,
            }
        }
    }

    async fn read_rows(
        &self,
        server: &Url,
        query: &Query,
        splitter: &mut RowSplitter,
        row: &mut RowSink<'_>,
    ) -> Result<(), RequestFailure> {
        let mut response = self.ask(server, query).await?;
        while let Some(chunk) = response.chunk().await.map_err(RequestFailure::while_reading)? {
            splitter.feed(&chunk, row)?;
        }
        splitter.finish(row)
    }
}

#[async_trait]
impl Source for PuppetDb {
    fn origin(&self) -> Origin {
        Origin::Live { url: shown_url(&self.urls[self.preferred.load(Relaxed)]) }
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn stream(&self, query: &Query, row: &mut RowSink<'_>) -> Result<()> {
        let query = steering::steered(query);
        let mut failures = Vec::new();
        for (index, server) in self.servers() {
            log_failover(&failures, server);
            let mut splitter = RowSplitter::default();
            let Err(failure) = self.read_rows(server, &query, &mut splitter, row).await else {
                self.preferred.store(index, Relaxed);
                return Ok(());
            };
            self.log_failure(server, &failure);
            match failure {
                RequestFailure::Reader(problem) => return Err(problem),
                RequestFailure::Status(StatusCode::BAD_REQUEST, ref message) if !failure::is_html(message) => {
                    return Err(failure::refused_query(&query, message));
                }
                _ => failures.push((server, failure)),
            }
            // Rows cannot be taken back, so only the caller can start again, and then does so elsewhere.
            if splitter.has_given_rows() {
                self.preferred.store((index + 1) % self.urls.len(), Relaxed);
                break;
            }
        }
        Err(failure::explain(failures, self.stall_timeout))
    }

    async fn server_time(&self) -> Result<Timestamp> {
        #[derive(Deserialize)]
        struct Clock {
            server_time: Timestamp,
        }
        Ok(self.document_from_any::<Clock>("pdb/meta/v1/server-time").await?.1.server_time)
    }

    async fn health(&self) -> Result<Health> {
        health::read(self).await
    }
}

fn log_failover(failures: &[(&Url, RequestFailure)], next: &Url) {
    if let Some((failed, _)) = failures.last() {
        tracing::warn!(from = shown_url(failed), to = shown_url(next), "failing over");
    }
}

/// Without a user name and password, if it has them.
pub fn shown_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

fn host_and_port(url: &Url) -> (&str, u16) {
    (url.host_str().unwrap_or_default().trim_matches(['[', ']']), url.port_or_known_default().unwrap_or_default())
}

async fn short_reply(mut response: Response) -> Result<String, RequestFailure> {
    let mut bytes = Vec::new();
    while bytes.len() < LONGEST_SHORT_REPLY
        && let Some(chunk) = response.chunk().await.map_err(RequestFailure::while_reading)?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
