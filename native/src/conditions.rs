//! Decides the conditions of when=. `kclone/masking/rules/conditions.py` is its twin, and judges the close cases.

use std::cmp::Ordering;

use serde::Deserialize;

use crate::reading::Fact;

const UUID_LENGTH: usize = 36;
const UNAVAILABLE: &str = "__debezium_unavailable_value";

#[derive(Deserialize)]
pub(crate) struct Condition {
    operator: String,
    literals: Vec<Literal>,
    names_null: bool,
}

#[derive(Deserialize)]
struct Literal {
    text: String,
    number: Option<f64>,
    /// The number, if it is whole.
    integer: Option<i64>,
}

impl Condition {
    pub fn holds(&self, value: &Fact) -> Option<bool> {
        if !matches!(&*self.operator, "=" | "!=") {
            if let Fact::Absent = value {
                return Some(false);
            }
            let order = self.literals.first()?.order_of(value)?;
            let side = if self.operator.starts_with('<') { Ordering::Less } else { Ordering::Greater };
            return Some(order == side || (order.is_eq() && self.operator.ends_with('=')));
        }
        let mut is_listed = self.names_null && matches!(value, Fact::Absent);
        for literal in &self.literals {
            is_listed |= literal.equals(value)?;
        }
        let is_unavailable = matches!(value, Fact::Text(text) if text == UNAVAILABLE);
        (!is_unavailable).then_some(is_listed == (self.operator == "="))
    }
}

impl Literal {
    fn equals(&self, value: &Fact) -> Option<bool> {
        match value {
            Fact::Absent => Some(false),
            Fact::Boolean(value) => Some(self.text.eq_ignore_ascii_case(if *value { "true" } else { "false" })),
            Fact::Text(text) if *text == self.text => Some(true),
            Fact::Text(text) => (text.len() != UUID_LENGTH || !text.eq_ignore_ascii_case(&self.text)).then_some(false),
            _ if self.number.is_none() => Some(false),
            _ => self.order_of(value).map(Ordering::is_eq),
        }
    }

    fn order_of(&self, value: &Fact) -> Option<Ordering> {
        let value = match (value, self.integer) {
            (Fact::Integer(value), Some(integer)) => return Some(value.cmp(&integer.into())),
            (Fact::Integer(value), None) => *value as f64,
            (Fact::Number(value), _) => *value,
            _ => return None,
        };
        let number = self.number?;
        ((value - number).abs() > 1e-6 * value.abs().max(number.abs())).then(|| value.total_cmp(&number))
    }
}
