//! Puppet's data types, as far as JSON values can meet them.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;

use fancy_regex::Regex;
use serde_json::Value;

use super::syntax::{self, TypeTerm};

const MOST_ALIASES: usize = 50;

/// Puppet's and Bolt's types whose values only a plan can make. They are not checked here.
const OBJECT_TYPES: [&str; 20] = [
    "Callable",
    "CatalogEntry",
    "Class",
    "Deferred",
    "Error",
    "Init",
    "Object",
    "Resource",
    "Runtime",
    "TypeSet",
    "Unit",
    "Puppet::LookupValue",
    "ApplyResult",
    "Boltlib::PlanResult",
    "ContainerResult",
    "Future",
    "PlanResult",
    "ResourceInstance",
    "Result",
    "ResultSet",
];

type Bounds = RangeInclusive<f64>;

#[derive(Clone, Debug)]
pub enum PuppetType {
    Any,
    Undef,
    Boolean,
    Integer(Bounds),
    Numeric(Bounds),
    String(Bounds),
    Target,
    Enum(Vec<String>),
    Pattern(Regex),
    Array(Box<PuppetType>, Bounds),
    /// The last type repeats.
    Tuple(Vec<PuppetType>, Bounds),
    Hash(Box<PuppetType>, Box<PuppetType>, Bounds),
    Struct(Vec<(String, PuppetType)>),
    Variant(Vec<PuppetType>),
    NotUndef(Box<PuppetType>),
    Sensitive(Box<PuppetType>),
}

/// Gives the definition of a type alias, such as `Stdlib::Port`.
pub type TypeAliases<'a> = &'a dyn Fn(&str) -> Option<String>;

impl PuppetType {
    pub fn parse(text: &str, aliases: TypeAliases) -> Result<Self, String> {
        Compiler { aliases, followed: Cell::new(0), open: RefCell::default() }.compile(&syntax::parse(text)?)
    }

    pub fn accepts(&self, value: &Value) -> bool {
        let fits = |size: usize, bounds: &Bounds| bounds.contains(&(size as f64));
        let within = |bounds: &Bounds| value.as_f64().is_some_and(|number| bounds.contains(&number));
        match (self, value) {
            (Self::Any, _) | (Self::Undef, Value::Null) | (Self::Boolean, Value::Bool(_)) => true,
            (Self::Integer(bounds), _) => value.is_i64() && within(bounds),
            (Self::Numeric(bounds), _) => within(bounds),
            (Self::String(bounds), Value::String(text)) => fits(text.chars().count(), bounds),
            (Self::Target, Value::String(text)) => !text.is_empty(),
            (Self::Enum(words), Value::String(text)) => words.contains(text),
            (Self::Pattern(regex), Value::String(text)) => regex.is_match(text).unwrap_or(false),
            (Self::Array(item, bounds), Value::Array(items)) => {
                fits(items.len(), bounds) && items.iter().all(|each| item.accepts(each))
            }
            (Self::Tuple(types, bounds), Value::Array(items)) => {
                let types = types.iter().chain(types.last().into_iter().cycle());
                fits(items.len(), bounds) && types.zip(items).all(|(kind, each)| kind.accepts(each))
            }
            (Self::Hash(key, item, bounds), Value::Object(entries)) => {
                fits(entries.len(), bounds)
                    && entries.iter().all(|(name, each)| key.accepts(&name.as_str().into()) && item.accepts(each))
            }
            (Self::Struct(fields), Value::Object(entries)) => {
                entries.keys().all(|key| fields.iter().any(|(name, _)| name == key))
                    && fields.iter().all(|(name, kind)| kind.accepts(&value[name]))
            }
            (Self::Variant(types), _) => types.iter().any(|kind| kind.accepts(value)),
            (Self::NotUndef(inner), _) => !value.is_null() && inner.accepts(value),
            (Self::Sensitive(inner), _) => inner.accepts(value),
            _ => false,
        }
    }

    pub fn is_sensitive(&self) -> bool {
        match self {
            Self::Sensitive(_) => true,
            Self::Variant(types) | Self::Tuple(types, _) => types.iter().any(Self::is_sensitive),
            Self::Array(inner, _) | Self::Hash(_, inner, _) | Self::NotUndef(inner) => inner.is_sensitive(),
            Self::Struct(fields) => fields.iter().any(|(_, kind)| kind.is_sensitive()),
            _ => false,
        }
    }

    /// Whether its strings name targets.
    pub fn holds_targets(&self) -> bool {
        match self {
            Self::Target => true,
            Self::Variant(types) => types.iter().any(Self::holds_targets),
            Self::Array(inner, _) | Self::NotUndef(inner) => inner.holds_targets(),
            _ => false,
        }
    }

    /// Every value but null, where they can be listed.
    pub fn choices(&self) -> Option<Vec<String>> {
        match self {
            Self::Undef => Some(Vec::new()),
            Self::Boolean => Some(vec!["true".into(), "false".into()]),
            Self::Enum(words) => Some(words.clone()),
            Self::Variant(types) => Some(types.iter().map(Self::choices).collect::<Option<Vec<_>>>()?.concat()),
            _ => None,
        }
    }

    fn optional(self) -> Self {
        Self::Variant(vec![self, Self::Undef])
    }
}

struct Compiler<'a> {
    aliases: TypeAliases<'a>,
    followed: Cell<usize>,
    /// The aliases whose definitions are being compiled.
    open: RefCell<Vec<String>>,
}

impl Compiler<'_> {
    fn compile(&self, term: &TypeTerm) -> Result<PuppetType, String> {
        let (name, arguments) = match term {
            TypeTerm::Type(name, arguments) => (name.as_str(), arguments.as_slice()),
            TypeTerm::Text(word) => return Ok(PuppetType::Enum(vec![word.clone()])),
            _ => return Err("a type's name is missing".into()),
        };
        let (types, sizes) =
            arguments.split_at(arguments.iter().take_while(|it| matches!(it, TypeTerm::Type(..))).count());
        let all = |terms: &[TypeTerm]| terms.iter().map(|term| self.compile(term)).collect::<Result<Vec<_>, _>>();
        let nth = |terms: &[TypeTerm], n: usize| {
            terms.get(n).map_or(Ok(PuppetType::Any), |term| self.compile(term)).map(Box::new)
        };
        Ok(match (name, arguments) {
            ("Any" | "Data" | "RichData", _) => PuppetType::Any,
            ("Undef", _) => PuppetType::Undef,
            ("Boolean", _) => PuppetType::Boolean,
            ("Integer", _) => PuppetType::Integer(bounds(arguments)),
            ("Float" | "Numeric", _) => PuppetType::Numeric(bounds(arguments)),
            ("String", _) | ("Enum" | "Pattern", []) => PuppetType::String(bounds(arguments)),
            ("Enum", _) => PuppetType::Enum(arguments.iter().map(text).collect::<Result<_, _>>()?),
            ("Pattern", _) => PuppetType::Variant(arguments.iter().map(pattern).collect::<Result<_, _>>()?),
            ("Array", _) | ("Tuple", []) => PuppetType::Array(nth(types, 0)?, bounds(sizes)),
            ("Tuple", _) if sizes.is_empty() => PuppetType::Tuple(all(types)?, types.len() as f64..=types.len() as f64),
            ("Tuple", _) => PuppetType::Tuple(all(types)?, bounds(sizes)),
            ("Hash", _) | ("Struct", []) => PuppetType::Hash(nth(types, 0)?, nth(types, 1)?, bounds(sizes)),
            ("Struct", [TypeTerm::Hash(fields)]) => {
                PuppetType::Struct(fields.iter().map(|(key, kind)| self.field(key, kind)).collect::<Result<_, _>>()?)
            }
            ("Variant", _) => PuppetType::Variant(all(arguments)?),
            ("Optional", _) => nth(arguments, 0)?.optional(),
            ("NotUndef", _) => PuppetType::NotUndef(nth(arguments, 0)?),
            ("Sensitive", _) => PuppetType::Sensitive(nth(arguments, 0)?),
            ("Scalar" | "ScalarData", _) => self.alias("Variant[String, Numeric, Boolean]")?,
            ("Collection", _) => self.alias("Variant[Array, Hash]")?,
            // JSON has no such values, so a task gets them as text.
            ("Timestamp" | "Timespan", _) => self.alias("Variant[String, Numeric]")?,
            ("SemVer" | "SemVerRange" | "Binary" | "Regexp" | "URI" | "Type", _) => self.alias("String")?,
            ("Default", _) => PuppetType::Enum(vec!["default".into()]),
            ("Iterable" | "Iterator", _) => self.alias("Variant[Array, Hash, String, Integer]")?,
            (name, _) if OBJECT_TYPES.contains(&name) => PuppetType::Any,
            ("Target", _) => PuppetType::Target,
            ("TargetSpec" | "Boltlib::TargetSpec", _) => self.alias("Variant[Target, Array[Target]]")?,
            _ => self.module_alias(name)?,
        })
    }

    /// Within itself an alias takes anything, so only its outermost level is checked.
    fn module_alias(&self, name: &str) -> Result<PuppetType, String> {
        if self.open.borrow().iter().any(|open| open == name) {
            return Ok(PuppetType::Any);
        }
        let definition = (self.aliases)(name).ok_or_else(|| format!("the type {name} is not known"))?;
        self.open.borrow_mut().push(name.into());
        let compiled = self.alias(&definition);
        self.open.borrow_mut().pop();
        compiled
    }

    fn alias(&self, definition: &str) -> Result<PuppetType, String> {
        if self.followed.replace(self.followed.get() + 1) >= MOST_ALIASES {
            return Err(format!("it uses more than the limit of {MOST_ALIASES} type aliases"));
        }
        self.compile(&syntax::parse(definition)?)
    }

    fn field(&self, key: &TypeTerm, kind: &TypeTerm) -> Result<(String, PuppetType), String> {
        let kind = self.compile(kind)?;
        match key {
            TypeTerm::Type(wrapper, inner) if inner.len() == 1 => {
                Ok((text(&inner[0])?, if wrapper == "Optional" { kind.optional() } else { kind }))
            }
            plain => Ok((text(plain)?, kind)),
        }
    }
}

/// Anything but a number, such as the word `default`, leaves that end open.
fn bounds(terms: &[TypeTerm]) -> Bounds {
    let nth = |n, open| if let Some(TypeTerm::Number(number)) = terms.get(n) { *number } else { open };
    nth(0, f64::NEG_INFINITY)..=nth(1, f64::INFINITY)
}

fn text(term: &TypeTerm) -> Result<String, String> {
    match term {
        TypeTerm::Text(text) | TypeTerm::Regex(text) => Ok(text.clone()),
        _ => Err("a string is missing".into()),
    }
}

/// In Ruby, `^` and `$` always match at each line, and `\0` is the NUL character.
fn pattern(term: &TypeTerm) -> Result<PuppetType, String> {
    let pieces: Vec<String> = text(term)?.split(r"\\").map(|piece| piece.replace(r"\0", r"\x00")).collect();
    Regex::new(&format!("(?m){}", pieces.join(r"\\"))).map(PuppetType::Pattern).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(text: &str) -> Result<PuppetType, String> {
        PuppetType::parse(text, &|name| match name {
            "Site::Port" => Some("Integer[1, # no zero\n 65535]".into()),
            "Site::Loop" => Some("Array[Site::Loop]".into()),
            _ => None,
        })
    }

    #[test]
    fn each_type_takes_its_values_and_no_others() {
        let cases = [
            ("Optional[String[1]]", json!([null, "a"]), json!(["", 1])),
            ("Enum[start, 'it\\'s', \"b c\",]", json!(["start", "it's", "b c"]), json!(["Start", null])),
            ("Integer[default, 5]", json!([-9, 5]), json!([6, 1.5, "1"])),
            (r"Pattern[/\A\/[a-z]+\z/]", json!(["/etc"]), json!(["etc", "/etc\n"])),
            ("Array[Site::Port, 1]", json!([[80, 443]]), json!([[], [0]])),
            ("Hash[Enum[a], Boolean]", json!([{}, {"a": true}]), json!([{"b": true}, {"a": 1}])),
            ("Tuple[String, Integer]", json!([["a", 1]]), json!([["a"], [1, "a"]])),
            ("Struct[{a => Float, Optional['b'] => String}]", json!([{"a": 1.5}]), json!([{}, {"a": 1, "c": 1}])),
            ("Struct['a' => Integer, b => Optional[String]]", json!([{"a": 1}]), json!([{"b": "x"}, {"a": "1"}])),
            (r"Pattern[/\A[^\0]+\\0\z/]", json!(["a0\\0"]), json!(["a\u{0}\\0", "a0"])),
            ("Site::Loop", json!([[], [[[]]]]), json!(["a"])),
            ("Variant[Timestamp, SemVer, Binary]", json!(["2024-01-01", 5]), json!([true])),
            ("Array[Type[Resource]]", json!([["File[a]"]]), json!(["a"])),
            ("NotUndef", json!([false]), json!([null])),
            ("Sensitive[Scalar]", json!(["a", 1]), json!([[1]])),
        ];
        for (text, good, bad) in cases {
            let kind = parse(text).unwrap();
            assert!(good.as_array().unwrap().iter().all(|value| kind.accepts(value)), "{text}");
            assert!(!bad.as_array().unwrap().iter().any(|value| kind.accepts(value)), "{text}");
        }
    }

    #[test]
    fn bad_types_are_explained() {
        assert_eq!(parse("Strng").unwrap_err(), "the type Strng is not known");
        assert_eq!(parse("Array[String").unwrap_err(), "it ends too early");
        assert!(parse(&format!("Variant[{}]", "Site::Port,".repeat(51))).unwrap_err().contains("limit of 50"));
        assert!(parse(&"Array[".repeat(9_999)).unwrap_err().contains("nested"));
    }
}
