//! Bolt's settings of a transport, read through layers of configuration.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::plugin::{self, PluginAnswers};
use crate::bolt::project::BoltProject;
use crate::model::value_text;
use crate::problem::{Problem, Result};
use crate::transport::{HostKeyCheck, Login, Secret, Sourced, SshClient};

/// `copy-command` is needless, as files travel in a command's input.
const HONOURED_KEYS: [&str; 20] = [
    "connect-timeout",
    "copy-command",
    "host",
    "host-key-check",
    "interpreters",
    "load-config",
    "login-shell",
    "native-ssh",
    "password",
    "port",
    "private-key",
    "proxyjump",
    "run-as",
    "run-as-command",
    "ssh-command",
    "sudo-executable",
    "sudo-password",
    "tmpdir",
    "tty",
    "user",
];

/// Whether passwords and keys are read. Each may cost a plugin's run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passwords {
    Wanted,
    Unwanted,
}

/// A `config` map, and the file that holds it.
#[derive(Clone, Copy)]
pub struct LoginLayer<'a> {
    pub config: &'a Value,
    pub source: &'a str,
}

impl<'a> LoginLayer<'a> {
    pub fn ignored_settings(self) -> impl Iterator<Item = String> {
        let section = Some(&self.config["ssh"]).filter(|section| plugin::name_of(section).is_none());
        let keys = section.and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let ignored = keys.filter(|key| !HONOURED_KEYS.contains(&key.as_str()) && !key.starts_with('_'));
        ignored.map(move |key| format!("{}: the ssh setting `{key}` is ignored", self.source))
    }

    /// The value as it is written, which may be a plugin's reference.
    fn written(self, path: &[&str], answers: &'a PluginAnswers) -> Result<Option<&'a Value>> {
        let mut value = self.config;
        for key in path {
            let parent =
                match answers.follow(value).map_err(|problem| problem.within(format!("`{}`", path.join("."))))? {
                    Value::Null => return Ok(None),
                    other => other.as_object().ok_or_else(|| Problem::usage(format!("`{}` must be a map", path[0])))?,
                };
            // Passing over `Run-As` would run as somebody else.
            if let Some(miscased) = parent.keys().find(|written| written != key && written.eq_ignore_ascii_case(key)) {
                return Err(Problem::usage(format!("`{miscased}` must be in lower case")));
            }
            let Some(child) = parent.get(*key) else { return Ok(None) };
            value = child;
        }
        Ok(Some(value))
    }

    fn get(self, path: &[&str], answers: &'a PluginAnswers, prompts: Prompts) -> Result<Option<Setting<'a>>> {
        let read = || {
            let Some(written) = self.written(path, answers)? else { return Ok(None) };
            let name = path.join(".");
            let value = match prompts {
                Prompts::Later if written["_plugin"] == "prompt" => written.clone(),
                _ => answers.fill(written).map_err(|problem| problem.within(format!("`{name}`")))?,
            };
            Ok((!value.is_null()).then_some(Setting { name, value, source: self.source }))
        };
        read().map_err(|problem: Problem| problem.within(self.source))
    }
}

/// When a `prompt` plugin asks.
#[derive(Clone, Copy)]
enum Prompts {
    Now,
    /// When a node wants the password, so that a mistyped one is asked for again.
    Later,
}

struct Setting<'a> {
    name: String,
    value: Value,
    source: &'a str,
}

impl Setting<'_> {
    /// A number or a switch may be quoted, as it is when it comes from the environment or a fact.
    fn typed<T: DeserializeOwned>(&self, expected: &str) -> Result<T> {
        let unquoted = || serde_json::from_str(self.value.as_str()?).ok();
        serde_json::from_value(self.value.clone()).ok().or_else(unquoted).ok_or_else(|| self.must_be(expected))
    }

    fn text(&self) -> Result<String> {
        match &self.value {
            Value::String(_) | Value::Number(_) => Ok(value_text(&self.value).into()),
            _ => Err(self.must_be("text")),
        }
    }

    fn must_be(&self, expected: &str) -> Problem {
        let cause = format!("`{}` must be {expected}", self.name);
        Problem::usage(cause).within(self.source).next("Correct that setting and try again.")
    }
}

pub struct LoginLayers<'a> {
    /// Strongest first.
    pub layers: Vec<LoginLayer<'a>>,
    pub answers: &'a PluginAnswers,
}

/// The layers' settings of one transport.
struct Section<'a> {
    layers: &'a LoginLayers<'a>,
    transport: &'a str,
    passwords: Passwords,
}

impl<'a> LoginLayers<'a> {
    fn get(&self, path: &[&str], prompts: Prompts) -> Result<Option<Setting<'a>>> {
        self.layers.iter().find_map(|layer| layer.get(path, self.answers, prompts).transpose()).transpose()
    }

    fn text(&self, path: &[&str]) -> Result<Option<String>> {
        self.get(path, Prompts::Now)?.map(|setting| setting.text()).transpose()
    }

    pub fn transport(&self) -> Result<Option<String>> {
        if self.text(&["ssh", "login-shell"])?.is_some_and(|shell| shell == "powershell") {
            return Ok(Some("ssh with powershell".into()));
        }
        self.text(&["transport"])
    }

    pub fn host(&self) -> Result<Option<String>> {
        self.text(&["ssh", "host"])
    }

    pub fn local_login(&self, passwords: Passwords) -> Result<Login> {
        Section { layers: self, transport: "local", passwords }.commands()
    }

    pub fn ssh_login(&self, project: &BoltProject, passwords: Passwords) -> Result<Login> {
        let ssh = Section { layers: self, transport: "ssh", passwords };
        let check = |setting: &Setting| {
            let check = if setting.typed("true or false")? { HostKeyCheck::On } else { HostKeyCheck::Off };
            Ok(Sourced::new(check, setting.source))
        };
        let client = |setting: &Setting| {
            let client = if setting.typed("true or false")? { SshClient::OpenSsh } else { SshClient::Auto };
            Ok(Sourced::new(client, setting.source))
        };
        let command = |setting: &Setting| match setting.value.as_str() {
            Some(text) => shlex::split(text).ok_or_else(|| setting.must_be("a command")),
            None => setting.typed("a command"),
        };
        let (password, password_question) = ssh.password("password")?;
        let mut login = Login {
            user: ssh.text("user")?,
            port: ssh.read("port", |port| port.typed("a port number"))?,
            password,
            password_question,
            client: ssh.read("native-ssh", client)?,
            host_key_check: ssh.read("host-key-check", check)?,
            connect_timeout: ssh.read("connect-timeout", |seconds| seconds.typed("a whole number of seconds"))?,
            proxy_jump: ssh.text("proxyjump")?,
            load_config: ssh.switch("load-config")?,
            tty: ssh.switch("tty")?,
            ..ssh.commands()?
        };
        if login.client.as_ref().is_some_and(|client| client.value == SshClient::OpenSsh) {
            login.ssh_command = ssh.read("ssh-command", command)?;
        }
        if passwords == Passwords::Unwanted {
            return Ok(login);
        }
        match self.get(&["ssh", "private-key"], Prompts::Now)? {
            Some(key) if key.value.is_object() => {
                login.key_data = self.text(&["ssh", "private-key", "key-data"])?.map(Secret::new);
            }
            key => login.private_key = key.map(|path| path.text()).transpose()?.map(|path| project.path(&path)),
        }
        Ok(login)
    }
}

impl Section<'_> {
    fn read<T>(&self, key: &str, read: impl Fn(&Setting) -> Result<T>) -> Result<Option<T>> {
        self.layers.get(&[self.transport, key], Prompts::Now)?.as_ref().map(read).transpose()
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        self.read(key, |setting| setting.text())
    }

    fn switch(&self, key: &str) -> Result<Option<bool>> {
        self.read(key, |setting| setting.typed("true or false"))
    }

    /// The password, or else the question that asks for it.
    fn password(&self, key: &str) -> Result<(Option<Secret>, Option<String>)> {
        if self.passwords == Passwords::Unwanted {
            return Ok((None, None));
        }
        Ok(match self.layers.get(&[self.transport, key], Prompts::Later)? {
            Some(prompt) if prompt.value.is_object() => (None, prompt.value["message"].as_str().map(Into::into)),
            given => (given.map(|password| password.text()).transpose()?.map(Secret::new), None),
        })
    }

    /// How commands run, which every transport has.
    fn commands(&self) -> Result<Login> {
        let (sudo_password, sudo_password_question) = self.password("sudo-password")?;
        Ok(Login {
            run_as: self.read("run-as", |user| Ok(Sourced::new(user.text()?, user.source)))?,
            sudo_password,
            sudo_password_question,
            sudo_executable: self.text("sudo-executable")?,
            run_as_command: self.read("run-as-command", |words| words.typed("a list of words"))?,
            tmpdir: self.text("tmpdir")?,
            interpreters: self.interpreters()?,
            ..Login::default()
        })
    }

    /// By extension, with its dot. The layers merge.
    fn interpreters(&self) -> Result<Option<BTreeMap<String, Vec<String>>>> {
        let mut merged = BTreeMap::new();
        for layer in self.layers.layers.iter().rev() {
            let setting = layer.get(&[self.transport, "interpreters"], self.layers.answers, Prompts::Now)?;
            let Some(setting) = setting else { continue };
            for (extension, program) in setting.typed::<Map<String, Value>>("a map of extensions to programs")? {
                let words = if program.is_array() { program } else { Value::Array(vec![program]) };
                let words = serde_json::from_value(words).map_err(|_| setting.must_be("a map of programs"))?;
                merged.insert(format!(".{}", extension.trim_start_matches('.')), words);
            }
        }
        Ok(Some(merged).filter(|merged| !merged.is_empty()))
    }
}
