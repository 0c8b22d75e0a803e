//! Answers PQL from a store by translating it to SQL.
//!
//! SQLite does the joins, sorting and grouping. Where PostgreSQL's meaning is its own (JSON values and regular
//! expressions), the SQL calls back into Rust. A form whose meaning is not reproduced here is refused by name.
//!
//! Start at [`answer`]. `entities.rs` gives each entity's tables, and `filter.rs` and `select.rs` the rest of the SQL.

mod entities;
mod filter;
mod jsonb;
mod paths;
mod pattern;
mod select;
mod to_string;

use std::fmt::Display;
use std::panic::AssertUnwindSafe;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::{Connection, params_from_iter};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::pql::{self, Query};
use crate::problem::{Problem, Result};

/// Why a query has no answer.
#[derive(Debug, thiserror::Error)]
pub(super) enum QueryError {
    #[error("{0}")]
    Query(#[from] Problem),
    #[error("{0}")]
    Database(#[from] rusqlite::Error),
    #[error("{0}")]
    StoredJson(#[from] serde_json::Error),
}

type Answer<T> = Result<T, QueryError>;
type Callback = Box<dyn Fn(Option<&str>) -> Answer<Sql> + Send>;

/// A statement's parameters and callbacks, gathered while its text is written.
struct Translator<'a> {
    db: &'a Connection,
    parameters: Vec<Sql>,
    callbacks: Vec<Callback>,
}

impl Translator<'_> {
    fn bind(&mut self, value: impl Into<Sql>) -> String {
        self.parameters.push(value.into());
        format!("?{}", self.parameters.len())
    }

    /// SQL that gives the text of `argument` to `callback`.
    fn call<T: Into<Sql>>(
        &mut self,
        argument: &str,
        callback: impl Fn(Option<&str>) -> Answer<T> + Send + 'static,
    ) -> String {
        self.callbacks.push(Box::new(move |text| callback(text).map(Into::into)));
        format!("callback({}, {argument})", self.callbacks.len() - 1)
    }

    /// Like [`call`](Self::call), for JSON. Null gives null.
    fn call_on_json<T: Into<Sql>>(
        &mut self,
        argument: &str,
        callback: impl Fn(Value) -> Answer<T> + Send + 'static,
    ) -> String {
        self.call(argument, move |text| text.map_or(Ok(Sql::Null), |text| Ok(callback(text.parse()?)?.into())))
    }
}

fn refuse<T>(form: impl Display) -> Answer<T> {
    let problem = Problem::usage(format!("a snapshot cannot answer {form}"));
    Err(problem.next("Write the query another way, or ask a live PuppetDB.").into())
}

/// Gives each row's JSON text to `take`, until that returns false.
pub(super) fn answer(db: &Connection, query: &Query, mut take: impl FnMut(&str) -> bool) -> Answer<()> {
    pql::check(query).map_err(Problem::from)?;
    let mut translator = Translator { db, parameters: Vec::new(), callbacks: Vec::new() };
    let (sql, keys) = translator.rows(query)?;
    let failure = install(db, translator.callbacks)?;
    let labels: Vec<String> = keys.into_iter().map(|key| format!("{}:", Value::from(key))).collect();
    let mut statement = match db.prepare(&sql) {
        Err(error) if is_too_complex(&error) => return refuse("a query with so many terms"),
        prepared => prepared?,
    };
    let mut rows = statement.query(params_from_iter(translator.parameters))?;
    while let Some(row) = rows.next().map_err(|error| failure.try_recv().unwrap_or(error.into()))? {
        let mut json = String::with_capacity(512);
        for (column, label) in labels.iter().enumerate() {
            json.push(if column == 0 { '{' } else { ',' });
            json.push_str(label);
            json.push_str(text_of(row.get_ref(column)?)?.unwrap_or("null"));
        }
        json.push('}');
        // Stored JSON is passed on unparsed, so this is where damage to it shows.
        if !take(RawValue::from_string(json)?.get()) {
            break;
        }
    }
    Ok(())
}

fn is_too_complex(error: &rusqlite::Error) -> bool {
    let message = error.to_string();
    ["too large", "too many", "stack overflow", "Recursion limit", "variable number"]
        .iter()
        .any(|sign| message.contains(sign))
}

fn text_of(value: ValueRef<'_>) -> rusqlite::Result<Option<&str>> {
    Ok(value.as_str_or_null()?)
}

/// SQLite keeps only the text of a function's error, so the error itself comes back through the channel.
fn install(db: &Connection, callbacks: Vec<Callback>) -> Answer<std::sync::mpsc::Receiver<QueryError>> {
    let (fail, failure) = std::sync::mpsc::channel();
    let callbacks = AssertUnwindSafe(callbacks);
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_DIRECTONLY;
    db.create_scalar_function("callback", 2, flags, move |context| {
        let callback = &callbacks[context.get::<u32>(0)? as usize];
        callback(text_of(context.get_raw(1))?).map_err(|error| {
            let _ = fail.send(error);
            rusqlite::Error::InvalidQuery
        })
    })?;
    Ok(failure)
}
