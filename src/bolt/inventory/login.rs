//! Bolt's `ssh` settings, read through layers of configuration.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::bolt::project::BoltProject;
use crate::model::value_text;
use crate::problem::{Problem, Result};
use crate::transport::{HostKeyCheck, Login, Secret, Sourced};

const HONOURED_KEYS: [&str; 17] = [
    "connect-timeout",
    "host",
    "host-key-check",
    "interpreters",
    "load-config",
    "login-shell",
    "password",
    "port",
    "private-key",
    "proxyjump",
    "run-as",
    "run-as-command",
    "sudo-executable",
    "sudo-password",
    "tmpdir",
    "tty",
    "user",
];

/// A `config` map, and the file that holds it.
#[derive(Clone, Copy)]
pub struct LoginLayer<'a> {
    pub config: &'a Map<String, Value>,
    pub source: &'a str,
}

impl<'a> LoginLayer<'a> {
    pub fn ignored_settings(self) -> impl Iterator<Item = String> {
        let keys = self.config.get("ssh").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let ignored = keys.filter(|key| !HONOURED_KEYS.contains(&key.as_str()) && !key.starts_with('_'));
        ignored.map(move |key| format!("{}: the ssh setting `{key}` is ignored", self.source))
    }

    /// A plugin is only an error for a value that is asked for.
    fn get(self, path: &[&str]) -> Result<Option<Setting<'a>>> {
        let name = path.join(".");
        let bad = |cause: String| Problem::usage(cause).within(self.source);
        let mut map = Some(self.config);
        let mut value = &Value::Null;
        for key in path {
            let parent = map.ok_or_else(|| bad(format!("`{}` must be a map", path[0])))?;
            if let Some(plugin) = parent.get("_plugin") {
                return Err(unsupported(plugin, &name).within(self.source));
            }
            // Passing over `Run-As` would run as somebody else.
            if let Some(miscased) = parent.keys().find(|written| written != key && written.eq_ignore_ascii_case(key)) {
                return Err(bad(format!("`{miscased}` must be in lower case")));
            }
            let Some(child) = parent.get(*key).filter(|child| !child.is_null()) else { return Ok(None) };
            map = child.as_object();
            value = child;
        }
        let value = resolve(value, &name).map_err(|problem| problem.within(self.source))?;
        Ok(value.map(|value| Setting { name, value, source: self.source }))
    }
}

fn resolve(value: &Value, name: &str) -> Result<Option<Value>> {
    let Some(plugin) = value.get("_plugin") else { return Ok(Some(value.clone())) };
    let (true, Some(variable)) = (plugin == "env_var", value["var"].as_str()) else {
        return Err(unsupported(plugin, name));
    };
    match std::env::var(variable).map(Value::from).ok().or_else(|| value.get("default").cloned()) {
        None if value["optional"] != true => {
            Err(Problem::usage(format!("`{name}` needs the environment variable {variable}")).next("Set it."))
        }
        found => Ok(found),
    }
}

fn unsupported(plugin: &Value, name: &str) -> Problem {
    Problem::usage(format!("`{name}` needs the plugin {plugin}, which is not supported"))
        .next("Write the value itself, or use the env_var plugin. Passwords that are left out are asked for.")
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

/// Strongest first.
pub struct LoginLayers<'a>(pub Vec<LoginLayer<'a>>);

impl<'a> LoginLayers<'a> {
    fn get(&self, path: &[&str]) -> Result<Option<Setting<'a>>> {
        self.0.iter().find_map(|layer| layer.get(path).transpose()).transpose()
    }

    fn ssh<T>(&self, key: &str, read: impl Fn(&Setting) -> Result<T>) -> Result<Option<T>> {
        self.get(&["ssh", key])?.as_ref().map(read).transpose()
    }

    pub fn transport(&self) -> Result<Option<String>> {
        if self.ssh("login-shell", |shell| shell.text())?.is_some_and(|shell| shell == "powershell") {
            return Ok(Some("ssh with powershell".into()));
        }
        self.get(&["transport"])?.map(|transport| transport.text()).transpose()
    }

    pub fn host(&self) -> Result<Option<String>> {
        self.ssh("host", |host| host.text())
    }

    pub fn login(&self, project: &BoltProject) -> Result<Login> {
        let text = |key| self.ssh(key, |setting| setting.text());
        let switch = |key| self.ssh(key, |setting| setting.typed::<bool>("true or false"));
        let check = |setting: &Setting| {
            let check = if setting.typed("true or false")? { HostKeyCheck::On } else { HostKeyCheck::Off };
            Ok(Sourced::new(check, setting.source))
        };
        let mut login = Login {
            user: text("user")?,
            port: self.ssh("port", |port| port.typed("a port number"))?,
            password: text("password")?.map(Secret::new),
            host_key_check: self.ssh("host-key-check", check)?,
            connect_timeout: self.ssh("connect-timeout", |seconds| seconds.typed("a whole number of seconds"))?,
            proxy_jump: text("proxyjump")?,
            load_config: switch("load-config")?,
            run_as: self.ssh("run-as", |user| Ok(Sourced::new(user.text()?, user.source)))?,
            sudo_password: text("sudo-password")?.map(Secret::new),
            sudo_executable: text("sudo-executable")?,
            run_as_command: self.ssh("run-as-command", |words| words.typed("a list of words"))?,
            tty: switch("tty")?,
            tmpdir: text("tmpdir")?,
            interpreters: self.interpreters()?,
            ..Login::default()
        };
        match self.get(&["ssh", "private-key"])? {
            Some(key) if key.value.is_object() => {
                login.key_data = self
                    .get(&["ssh", "private-key", "key-data"])?
                    .map(|data| data.text().map(Secret::new))
                    .transpose()?;
            }
            key => login.private_key = key.map(|path| path.text()).transpose()?.map(|path| project.path(&path)),
        }
        Ok(login)
    }

    /// By extension, with its dot. The layers merge.
    fn interpreters(&self) -> Result<Option<BTreeMap<String, Vec<String>>>> {
        let mut merged = BTreeMap::new();
        for layer in self.0.iter().rev() {
            let Some(setting) = layer.get(&["ssh", "interpreters"])? else { continue };
            for (extension, program) in setting.typed::<Map<String, Value>>("a map of extensions to programs")? {
                let words = if program.is_array() { program } else { Value::Array(vec![program]) };
                let words = serde_json::from_value(words).map_err(|_| setting.must_be("a map of programs"))?;
                merged.insert(format!(".{}", extension.trim_start_matches('.')), words);
            }
        }
        Ok(Some(merged).filter(|merged| !merged.is_empty()))
    }
}
