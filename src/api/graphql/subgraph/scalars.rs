//! graph-node's scalars. All three are written as strings.

use alloy_primitives::I256;
use alloy_primitives::utils::{format_units, parse_units};
use async_graphql::{InputValueResult, Scalar, ScalarType, Value};

/// Of `Feedback::scaled_value`.
const DECIMALS: u8 = 18;

macro_rules! text_scalar {
    ($name:ident, $description:literal) => {
        #[derive(Clone)]
        pub struct $name(pub String);

        #[doc = $description]
        #[Scalar]
        impl ScalarType for $name {
            // Only filters take these, and they read their own values.
            fn parse(value: Value) -> InputValueResult<Self> {
                Ok(Self(value.to_string()))
            }

            fn to_value(&self) -> Value {
                self.0.clone().into()
            }
        }
    };
}

text_scalar!(BigInt, "A whole number in a string. A filter also takes it bare.");
text_scalar!(BigDecimal, "A decimal number in a string. A filter also takes it bare.");
text_scalar!(Bytes, "Lower-case hex after `0x`. A filter takes either case.");

impl BigInt {
    pub fn of(number: impl ToString) -> Self {
        Self(number.to_string())
    }

    /// A number beyond 64 bits compares with every stored one as the nearest that fits.
    pub fn read(text: &str) -> Option<i64> {
        text.parse::<i64>().map_or_else(
            |error| match error.kind() {
                std::num::IntErrorKind::PosOverflow => Some(i64::MAX),
                std::num::IntErrorKind::NegOverflow => Some(i64::MIN),
                _ => None,
            },
            Some,
        )
    }
}

impl BigDecimal {
    pub fn of_scaled(scaled: I256) -> Self {
        let text = format_units(scaled, DECIMALS).unwrap_or_default();
        Self(text.trim_end_matches('0').trim_end_matches('.').to_owned())
    }

    pub fn read_scaled(text: &str) -> Option<I256> {
        let rounded: f64 = text.parse().ok().filter(|number: &f64| number.abs() < 1e50)?;
        // Plain digits are read exactly. With an exponent or a plus sign, a float is near enough.
        let plain = if text.contains(['e', 'E', '+']) { rounded.to_string() } else { text.to_owned() };
        parse_units(&plain, DECIMALS).ok().map(Into::into)
    }
}

impl Bytes {
    pub fn read(text: &str) -> Option<String> {
        let lower = text.to_ascii_lowercase();
        let digits = lower.strip_prefix("0x").unwrap_or(&lower);
        let is_hex = digits.len().is_multiple_of(2) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hex.then(|| format!("0x{digits}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_keep_every_digit() {
        let largest = i128::MAX.to_string();
        for (given, shown) in [
            ("0", "0"),
            ("100", "100"),
            ("-3.20", "-3.2"),
            ("-0.004", "-0.004"),
            (".5", "0.5"),
            ("1e-07", "0.0000001"),
            ("1234567890123456789.000000000000000001", "1234567890123456789.000000000000000001"),
            (&largest, &largest),
        ] {
            assert_eq!(BigDecimal::of_scaled(BigDecimal::read_scaled(given).unwrap()).0, shown);
        }
        for refused in ["", "0x10", "NaN", "inf", "1e400", "1,5", "½"] {
            assert_eq!(BigDecimal::read_scaled(refused), None, "{refused}");
        }
    }
}
