//! noise and round, for the numbers whose exact arithmetic fits 128 bits.

use std::fmt;

use serde::Deserialize;

use super::Owner;

/// Python writes a smaller decimal with an exponent.
const MOST_PLAIN_ZEROS: i32 = 6;
const DRAWN_BITS: i32 = 31;

/// `digits` times ten to the `exponent`.
#[derive(Deserialize, Clone, Copy, PartialEq)]
pub(crate) struct Decimal {
    pub digits: i128,
    pub exponent: i32,
}

#[derive(Deserialize)]
pub(crate) enum AmountChange {
    /// Python takes the integers that may mean `never`.
    Noise {
        share: Decimal,
        never: Vec<i64>,
    },
    Round {
        step: Decimal,
    },
}

impl AmountChange {
    pub(super) fn on_integer(&self, number: i128, owner: &Owner) -> Option<i128> {
        let may_mean_never =
            matches!(self, Self::Noise { never, .. } if never.iter().any(|&it| number == i128::from(it)));
        self.on_decimal(Decimal { digits: number, exponent: 0 }, owner).filter(|_| !may_mean_never).map(|it| it.digits)
    }

    /// The result has the same exponent.
    pub(super) fn on_decimal(&self, number: Decimal, owner: &Owner) -> Option<Decimal> {
        let digits = match self {
            Self::Noise { share, .. } => {
                let (change, unit) = relative_change(number, *share, owner)?;
                number.digits.checked_add(number.digits.checked_mul(change)? / unit)?
            }
            Self::Round { step } => nearest(number, *step)?.digits_at(number.exponent)?,
        };
        Some(Decimal { digits, ..number })
    }

    pub(super) fn on_float(&self, number: f64, owner: &Owner) -> Option<f64> {
        if number.to_bits() != 0 && !(1e-30..1e30).contains(&number.abs()) {
            return None;
        }
        let exact = Decimal::parse(&number.to_string())?.normalized();
        match self {
            Self::Noise { share, .. } => {
                let (change, unit) = relative_change(exact, *share, owner)?;
                let digits = exact.digits.checked_mul(unit + change).filter(|&it| it != 0 || number == 0.0)?;
                // The unit's power of two comes last, since dividing by that rounds nothing.
                Some(Decimal { digits, exponent: exact.exponent + share.exponent }.to_float()? / 2f64.powi(DRAWN_BITS))
            }
            Self::Round { step } => nearest(exact, *step)?.to_float(),
        }
    }
}

/// As a fraction.
fn relative_change(number: Decimal, share: Decimal, owner: &Owner) -> Option<(i128, i128)> {
    let digest = owner.keys.noise.digest(&[owner.key, b"\0", number.normalized().to_string().as_bytes()].concat());
    let drawn = i128::from(u32::from_be_bytes(*digest.first_chunk()?)) - (1 << DRAWN_BITS);
    Some((share.digits * drawn, power_of_ten(-share.exponent)? << DRAWN_BITS))
}

/// A half goes away from zero.
fn nearest(number: Decimal, step: Decimal) -> Option<Decimal> {
    let exponent = number.exponent.min(step.exponent);
    let (digits, step_digits) = (number.digits_at(exponent)?, step.digits_at(exponent)?);
    let steps = digits.checked_abs()?.checked_add(step_digits / 2)?.checked_div(step_digits)?;
    Some(Decimal { digits: steps * step_digits * digits.signum(), exponent })
}

fn power_of_ten(exponent: i32) -> Option<i128> {
    10i128.checked_pow(exponent.try_into().ok()?)
}

impl Decimal {
    /// For a number with no exponent.
    pub fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = [whole, fraction].concat().parse().ok().filter(|&digits| digits != 0 || !text.starts_with('-'))?;
        Some(Self { digits, exponent: -i32::try_from(fraction.len()).ok().filter(|&places| places < 50)? })
    }

    fn normalized(mut self) -> Self {
        while self.digits != 0 && self.digits % 10 == 0 {
            self = Self { digits: self.digits / 10, exponent: self.exponent + 1 };
        }
        if self.digits == 0 { Self { digits: 0, exponent: 0 } } else { self }
    }

    /// None if that would lose some.
    fn digits_at(self, exponent: i32) -> Option<i128> {
        let factor = power_of_ten((self.exponent - exponent).abs())?;
        if exponent <= self.exponent {
            self.digits.checked_mul(factor)
        } else {
            (self.digits % factor == 0).then_some(self.digits / factor)
        }
    }

    pub fn to_float(self) -> Option<f64> {
        format!("{}e{}", self.digits, self.exponent).parse().ok()
    }
}

/// As Python's `str` writes it.
impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (sign, digits) = (if self.digits < 0 { "-" } else { "" }, self.digits.unsigned_abs().to_string());
        let leading = self.exponent + digits.len() as i32 - 1;
        let is_plain = self.exponent <= 0 && leading >= -MOST_PLAIN_ZEROS;
        let places = if is_plain { -self.exponent as usize } else { digits.len() - 1 };
        let padded = format!("{digits:0>width$}", width = places + 1);
        let (whole, fraction) = padded.split_at(padded.len() - places);
        write!(out, "{sign}{whole}{}{fraction}", if places > 0 { "." } else { "" })?;
        if is_plain { Ok(()) } else { write!(out, "E{leading:+}") }
    }
}
