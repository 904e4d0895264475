//! `addf` and its kin, which reckon exactly with each float's shortest decimal form: 0.1 + 0.2 is 0.3.

use chartproof_gocompat::strconv;
use num_bigint_dig::{BigInt, Sign};

use super::float64;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::Value;

/// The decimal places of a quotient.
const QUOTIENT_PLACES: i64 = 16;

/// `digits` times ten to the power of `exponent`.
pub struct Decimal {
    digits: BigInt,
    exponent: i64,
}

impl Decimal {
    fn of(value: Value<'_>) -> Result<Decimal> {
        let number = float64(value);
        // No two numbers of 15 digits are the same float, so one that gives this float is its shortest form.
        for (places, scale) in (0..).zip([1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6]) {
            let digits = (number * scale + 0.5f64.copysign(number)) as i64;
            if digits.unsigned_abs() < 10u64.pow(15) && digits as f64 / scale == number {
                return Ok(Decimal { digits: digits.into(), exponent: -places });
            }
        }
        let mut text = Vec::with_capacity(32);
        strconv::format_float(&mut text, number, b'e', None);
        text.retain(|&byte| byte != b'.');
        let mut parts = text.split(|&byte| byte == b'e').map(|part| strconv::parse_int(part, 10));
        let (Some(Ok(digits)), Some(Ok(exponent))) = (parts.next(), parts.next()) else {
            return Err(Fault::new("cannot reckon with NaN or infinity"));
        };
        let places = digits.unsigned_abs().checked_ilog10().unwrap_or(0);
        Ok(Decimal { digits: digits.into(), exponent: exponent - i64::from(places) })
    }

    /// The nearest float, where one operation on two exact floats gives it.
    fn to_float_quickly(&self) -> Option<f64> {
        if self.digits.bits() > 53 || self.exponent.abs() > 22 {
            return None;
        }
        let (sign, bytes) = self.digits.to_bytes_be();
        let size = bytes.iter().fold(0, |size, &byte| size << 8 | i64::from(byte));
        let digits = if sign == Sign::Minus { -size } else { size } as f64;
        let scale = 10u128.pow(self.exponent.unsigned_abs() as u32) as f64;
        Some(if self.exponent < 0 { digits / scale } else { digits * scale })
    }

    /// The digits of this number when it is written with a lower `exponent`.
    fn digits_at(self, exponent: i64) -> BigInt {
        let mut digits = self.digits;
        let mut missing = self.exponent - exponent;
        while missing > 0 {
            digits *= 10u64.pow(missing.min(19) as u32);
            missing -= 19;
        }
        digits
    }
}

pub fn fold<'h>(
    cx: &Context<'h>,
    first: Value<'h>,
    rest: &[Value<'h>],
    combine: fn(Decimal, Decimal) -> Result<Decimal>,
) -> Result<f64> {
    let mut result = Decimal::of(first)?;
    for &operand in rest {
        result = combine(result, Decimal::of(operand)?)?;
        cx.spend(1 + result.digits.bits() as u64 / 64)?;
    }
    if let Some(number) = result.to_float_quickly() {
        return Ok(number);
    }
    Ok(strconv::parse_float(format!("{}e{}", result.digits, result.exponent).as_bytes())
        .unwrap_or(if result.digits.sign() == Sign::Minus { f64::NEG_INFINITY } else { f64::INFINITY }))
}

pub fn add(left: Decimal, right: Decimal) -> Result<Decimal> {
    let exponent = left.exponent.min(right.exponent);
    Ok(Decimal { digits: left.digits_at(exponent) + right.digits_at(exponent), exponent })
}

pub fn subtract(left: Decimal, right: Decimal) -> Result<Decimal> {
    add(left, Decimal { digits: -right.digits, ..right })
}

pub fn multiply(left: Decimal, right: Decimal) -> Result<Decimal> {
    Ok(Decimal { digits: left.digits * right.digits, exponent: left.exponent + right.exponent })
}

/// Halves round away from zero.
pub fn divide(mut left: Decimal, right: Decimal) -> Result<Decimal> {
    left.exponent += QUOTIENT_PLACES;
    let exponent = left.exponent.min(right.exponent);
    let (dividend, divisor) = (left.digits_at(exponent), right.digits_at(exponent));
    if divisor.sign() == Sign::NoSign {
        return Err(Fault::new("decimal division by 0"));
    }
    let twice: BigInt = dividend * 2 / divisor;
    let away = if twice.sign() == Sign::Minus { -1 } else { 1 };
    Ok(Decimal { digits: (twice + away) / 2, exponent: -QUOTIENT_PLACES })
}
