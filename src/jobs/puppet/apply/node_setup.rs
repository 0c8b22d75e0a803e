//! How a node's Puppet is set up, as `probe.sh` tells it.

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use x509_cert::der::Decode;

use crate::jobs::puppet::options::is_local_cache;
use crate::jobs::puppet::protocol::{Reply, RunnerReplies};
use crate::problem::{Problem, Result};
use crate::yaml;

/// The settings that are read here, beyond those that every script asks for.
pub(super) const SETTING_NAMES: &str = "environment certname node_name_value node_name_fact hostcert node_terminus \
                                        external_nodes catalog_cache_terminus route_file";
/// Puppet's arc for the certificate extensions that become `$trusted['extensions']`.
const PUPPET_EXTENSIONS: &str = "1.3.6.1.4.1.34380.1.";

/// The output of `puppet config print` for one section.
#[derive(Clone, Copy)]
pub(super) struct Section<'a>(pub &'a str);

impl<'a> Section<'a> {
    pub fn get(self, name: &str) -> &'a str {
        let mut settings = self.0.lines().filter_map(|line| line.split_once('='));
        settings.find(|(printed, _)| printed.trim() == name).map_or("", |(_, value)| value.trim())
    }
}

pub(super) struct NodeSetup<'a> {
    pub agent: Section<'a>,
    /// What `puppet apply` goes by.
    pub user: Section<'a>,
    /// The part of `routes.yaml` for `puppet apply`, which beats any setting.
    routes: Value,
    replies: &'a RunnerReplies,
}

impl<'a> NodeSetup<'a> {
    pub fn read(replies: &'a RunnerReplies) -> Result<Self> {
        let user = Section(replies.text(Reply::UserConfig));
        let routes = yaml::parse(replies.text(Reply::Routes), user.get("route_file"))?.to_json()["apply"].clone();
        let setup = Self { agent: Section(replies.text(Reply::AgentConfig)), user, routes, replies };
        let is_compiled = setup.route("catalog", "terminus").is_none_or(|terminus| terminus == "compiler");
        let is_cached =
            ["catalog", "node"].into_iter().any(|what| setup.route(what, "cache").is_some_and(is_local_cache));
        if is_cached || !is_compiled {
            return Err(setup.bad_routes("makes `puppet apply` use a stored catalog or node"));
        }
        Ok(setup)
    }

    fn route(&self, indirection: &str, key: &str) -> Option<&str> {
        self.routes[indirection][key].as_str()
    }

    fn bad_routes(&self, fault: &str) -> Problem {
        Problem::usage(format!("the node's {} {fault}", self.user.get("route_file")))
            .next("Correct it, or name another file with route_file under [puppet.settings].")
    }

    pub fn node_terminus(&self) -> &str {
        self.route("node", "terminus").unwrap_or(self.user.get("node_terminus"))
    }

    pub fn check_takes_classifier(&self) -> Result<()> {
        match self.route("node", "terminus") {
            Some(_) => Err(self.bad_routes("rules out the external classifier that `lookup` goes by")),
            None => Ok(()),
        }
    }

    /// Both sections, the likelier first. A node's name and environment are usually written for its agent, so those
    /// count unless `[user]` has one of `names` itself.
    pub fn sections_for(&self, names: &[&str]) -> [Section<'a>; 2] {
        let is_set_for_user = self.replies.text(Reply::SetForUser).lines().any(|name| names.contains(&name));
        if is_set_for_user { [self.user, self.agent] } else { [self.agent, self.user] }
    }

    pub fn certificate_has_extensions(&self) -> bool {
        let Ok(der) = CertificateDer::from_pem_slice(self.replies.text(Reply::Certificate).as_bytes()) else {
            return false;
        };
        let Ok(certificate) = x509_cert::Certificate::from_der(&der) else { return false };
        let mut extensions = certificate.tbs_certificate().extensions().into_iter().flatten();
        extensions.any(|extension| extension.extn_id.to_string().starts_with(PUPPET_EXTENSIONS))
    }
}
