//! Bolt's `env_var` plugin, which its configuration files may use as well as its inventory.

use serde_json::Value;

use crate::problem::{Problem, Result};

/// Null where an optional variable is not set.
pub fn value(options: &Value) -> Result<Value> {
    let variable = options["var"].as_str().ok_or_else(|| Problem::usage("the env_var plugin needs `var`"))?;
    match (std::env::var(variable), options.get("default")) {
        // The text is left out of the message, as it may be secret.
        (Ok(text), _) if options["json"] == true => serde_json::from_str(&text)
            .map_err(|_| Problem::usage(format!("the environment variable {variable} is not JSON"))),
        (Ok(text), _) => Ok(text.into()),
        (Err(_), Some(default)) => Ok(default.clone()),
        (Err(_), None) if options["optional"] == true => Ok(Value::Null),
        (Err(_), None) => {
            Err(Problem::usage(format!("the environment variable {variable} is not set")).next("Set it."))
        }
    }
}
