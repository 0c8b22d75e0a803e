//! A request as the journal's header holds it: without its secrets, which a resume or a retry must be given again.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::bolt::parameters::{ParameterValues, Parameters, secret_parts};
use crate::jobs::JobRequest;
use crate::jobs::builder::LocalPaths;
use crate::jobs::command::CommandStep;
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::run::journal::Header;
use crate::text::{self, url_password};
use crate::transport::Prompter;

/// The name under which a URL's password is given again. Further ones gain `_2`, `_3` and so on.
const URL_PASSWORD: &str = "URL_PASSWORD";

/// The aliases are version 1's names.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedRequest {
    #[serde(alias = "request")]
    pub job: JobRequest,
    /// The names of the values that were taken out of the job.
    pub withheld: Vec<String>,
    #[serde(alias = "places")]
    pub paths: LocalPaths,
}

/// Where secrets that were not recorded come from.
#[derive(Clone, Copy)]
pub struct SecretSource<'a> {
    /// Names and values. Any other is asked for.
    pub given: &'a [(String, String)],
    pub prompter: &'a dyn Prompter,
}

impl RecordedRequest {
    /// A value that nothing declares may be a secret too, as may one whose name, or a key in it, looks like it.
    pub fn of(job: &JobRequest, parameters: &Parameters, paths: &LocalPaths) -> Result<Self> {
        let secret_names = &paths.modules.secret_names;
        let is_secret = |name: &str, value: &Value| {
            secret_names.is_match(name)
                || parameters.get(name).is_none_or(|parameter| parameter.sensitive)
                || !secret_parts(value, secret_names).is_empty()
        };
        let mut job = job.clone();
        let mut withheld = Vec::new();
        if let Some(values) = job.values_mut() {
            withheld.extend(values.iter().filter(|(name, value)| is_secret(name, value)).map(|(name, _)| name.clone()));
            values.retain(|name, _| !withheld.contains(name));
        }
        let mut written = serde_json::to_value(job).or_usage("cannot record the job")?;
        for text in strings_in(&mut written) {
            *text = url_password::hide(text);
        }
        let job = serde_json::from_value(written).or_usage("cannot record the job")?;
        Ok(Self { job, withheld, paths: paths.clone() })
    }

    /// Version 1 keeps the request inside its first step, and for a plain command has only the step itself.
    pub fn read(header: &Header) -> Result<Self> {
        let first = header.steps.first().cloned().unwrap_or_default();
        if let Some(written) = header.request.as_ref().or(first.recipe.get("job")) {
            return Self::deserialize(written).or_usage("cannot read the run's request");
        }
        if first.action != CommandStep::ACTION || header.steps.len() != 1 {
            return Err(Problem::usage(format!("a run of `{}` cannot be taken up again", first.action))
                .next("Start a new one."));
        }
        Ok(Self {
            withheld: Vec::deserialize(&first.recipe["env"]).unwrap_or_default(),
            job: JobRequest::Command { command: first.object, env: ParameterValues::new(), run_as: first.run_as },
            paths: LocalPaths::default(),
        })
    }

    /// As it would be typed. It goes to syslog and to everybody who reads the journal.
    pub fn title(&self) -> String {
        let mut title = self.job.title();
        if !matches!(self.job, JobRequest::Command { .. }) {
            title.extend(self.withheld.iter().map(|name| format!(" {name}=…")));
        }
        title
    }

    /// The job with its secrets put back.
    pub async fn restore(&self, parameters: &Parameters, secrets: SecretSource<'_>) -> Result<JobRequest> {
        let mut written = json!(self.job);
        let mut count = 0;
        for text in strings_in(&mut written) {
            let mut restored = String::new();
            let mut copied_to = 0;
            for place in
                url_password::find(text).into_iter().filter(|place| &text[place.clone()] == url_password::HIDDEN)
            {
                count += 1;
                let name = if count == 1 { URL_PASSWORD.into() } else { format!("{URL_PASSWORD}_{count}") };
                let start = text[..place.start].rfind(char::is_whitespace).unwrap_or(0);
                let url = text[start..].split_whitespace().next().unwrap_or_default();
                restored += &text[copied_to..place.start];
                restored += &secrets.get(&name, &format!("the password in {}", text::fit(url, 80))).await?;
                copied_to = place.end;
            }
            *text = restored + &text[copied_to..];
        }
        let mut job: JobRequest = serde_json::from_value(written).or_usage("cannot read the run's request")?;
        for name in &self.withheld {
            let typed = secrets.get(name, &format!("the value of {name}")).await?;
            let value =
                parameters.get(name).map_or_else(|| typed.as_str().into(), |parameter| parameter.value_of(&typed));
            if let Some(values) = job.values_mut() {
                values.insert(name.clone(), value);
            }
        }
        Ok(job)
    }
}

impl SecretSource<'_> {
    async fn get(&self, name: &str, what: &str) -> Result<String> {
        if let Some((_, value)) = self.given.iter().rfind(|(given, _)| given == name) {
            return Ok(value.clone());
        }
        if self.prompter.is_interactive()
            && let Some(secret) = self.prompter.secret(&format!("Enter {what}")).await
        {
            return Ok(secret.expose().into());
        }
        Err(Problem::usage(format!("{what} is not recorded, and the run needs it again"))
            .next(format!("Type it in a terminal, or set the variable {name} and add {} {name}.", UserOption::EnvVar)))
    }
}

fn strings_in(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings_in).collect(),
        Value::Object(entries) => entries.values_mut().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}
