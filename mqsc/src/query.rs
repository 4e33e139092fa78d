//! What a DISPLAY command selects, and which attributes it shows.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use crate::{Attr, Attrs, ObjectType, Platform, Selection, Spec, Strictness, Subject, Value};

/// A name, or with a trailing asterisk every name that starts with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(pub String);

impl Pattern {
    /// Whether it ends in an asterisk.
    pub fn is_generic(&self) -> bool {
        self.0.ends_with('*')
    }

    /// Whether it selects this name.
    pub fn matches(&self, name: &str) -> bool {
        matches(&self.0, name)
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == text, |stem| text.starts_with(stem))
}

/// The comparison of a WHERE clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
    Like,
    NotLike,
    Contains,
    Excludes,
    ContainsLike,
    ExcludesLike,
}

/// A condition on one attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// The attribute. `None` is one that only unsupported object types have.
    pub attr: Option<Attr>,
    pub operator: Operator,
    /// What it is compared with.
    pub value: Value,
}

impl Filter {
    fn accepts(&self, row: &Row) -> bool {
        let Some(actual) = self.attr.and_then(|attr| row.value(Spec::find(row.subject, attr)?)) else { return false };
        let ordering = match (&actual, &self.value) {
            (Value::Flag(actual), Value::Flag(wanted)) => actual.cmp(wanted),
            (Value::Int(actual), Value::Int(wanted)) => actual.cmp(wanted),
            (Value::Text(actual), Value::Text(wanted)) => match self.operator {
                Operator::Like => return matches(wanted, actual),
                Operator::NotLike => return !matches(wanted, actual),
                _ => compare_text(self.attr, actual, wanted),
            },
            (Value::List(items), Value::Text(wanted)) => {
                let generic = matches!(self.operator, Operator::ContainsLike | Operator::ExcludesLike);
                let found = items.iter().any(|item| if generic { matches(wanted, item) } else { item == wanted });
                return found == matches!(self.operator, Operator::Contains | Operator::ContainsLike);
            }
            _ => return false,
        };
        match self.operator {
            Operator::Less => ordering.is_lt(),
            Operator::LessOrEqual => ordering.is_le(),
            Operator::Equal => ordering.is_eq(),
            Operator::NotEqual => ordering.is_ne(),
            Operator::GreaterOrEqual => ordering.is_ge(),
            Operator::Greater => ordering.is_gt(),
            _ => false,
        }
    }
}

/// Sizes such as 4K and 32K compare as numbers.
fn compare_text(attr: Option<Attr>, actual: &str, wanted: &str) -> Ordering {
    let is_size = attr.is_some_and(|attr| attr.specs()[0].value_type == crate::ValueType::Kilobytes);
    if is_size { (actual.len(), actual).cmp(&(wanted.len(), wanted)) } else { actual.cmp(wanted) }
}

/// An object or a status, with its reported attributes filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub subject: Subject,
    pub name: String,
    /// Its attributes. A reported one that is missing is shown blank.
    pub attrs: Attrs,
}

impl Row {
    /// The value of an attribute, unless the object's CFLEVEL is too low to have it, or it is optional and missing.
    pub(crate) fn value(&self, spec: &Spec) -> Option<Value> {
        let applies = !spec.is_optional || self.attrs.get(spec.attr).is_some();
        (applies && spec.cflevel <= self.attrs.int(Attr::Cflevel)).then(|| spec.value_in(&self.attrs))
    }
}

/// The parameters of a DISPLAY of objects or statuses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// The types of object or status to search.
    pub subjects: &'static [Subject],
    pub name: Pattern,
    pub disposition: Selection,
    /// Conditions that must all hold: WHERE, and selectors such as CFSTRUCT(name).
    pub filters: Vec<Filter>,
    /// The attributes asked for.
    pub attrs: Vec<Attr>,
    /// Whether to show every attribute that z/OS would.
    pub all: bool,
    /// If set, only these names are shown, because the user has no authority to display others. For a query that
    /// [is of topics](Self::is_of_topics), they name the TOPIC objects at or below which things are shown.
    pub only: Option<BTreeSet<String>>,
    /// `DISTYPE(DEFINED)`: a subscription's TOPICSTR is shown without that of its TOPICOBJ.
    pub as_defined: bool,
}

/// The attributes that are shown even if the command does not ask for them.
const ALWAYS_SHOWN: &[Attr] = &[Attr::Type, Attr::Chltype, Attr::Authtype, Attr::Qsgdisp, Attr::Subid];

impl Query {
    /// Whether the answer needs this attribute's value.
    pub fn needs(&self, attr: Attr) -> bool {
        self.all || self.names(attr)
    }

    /// Whether it asks for subscriptions, or for the status of topics.
    pub fn is_of_topics(&self) -> bool {
        use Subject::*;
        matches!(
            self.subjects,
            [Object(ObjectType::Sub) | SubscriptionStatus | TopicStatus | TopicSubscriber | TopicPublisher]
        )
    }

    /// Whether a row passes the filters.
    pub fn accepts(&self, row: &Row) -> bool {
        self.only.as_ref().is_none_or(|names| self.is_of_topics() || names.contains(&row.name))
            && self.filters.iter().all(|filter| filter.accepts(row))
    }

    fn names(&self, attr: Attr) -> bool {
        self.attrs.contains(&attr) || self.filters.iter().any(|filter| filter.attr == Some(attr))
    }

    /// The attributes to show for a row. ALL includes an attribute that z/OS lacks only if it is not at its default.
    pub(crate) fn columns<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = (&'static Spec, Value)> + 'a {
        Spec::all(row.subject).filter_map(|spec| Some((spec, row.value(spec)?))).filter(|(spec, value)| {
            let in_all = || spec.platform != Platform::Distributed || *value != spec.default_value(Strictness::Default);
            let identifies = ALWAYS_SHOWN.contains(&spec.attr) || spec.attr == Attr::Smds;
            identifies || self.names(spec.attr) || self.all && in_all()
        })
    }
}
