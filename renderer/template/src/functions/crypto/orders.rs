//! Certificates that are made only when something reads them.
//!
//! Many charts call `genCA` at the top of a file and use the result only under a condition, and a key
//! takes as long as dozens of renders. So the call gives an order. An order can sit in a variable, be `.`
//! or sign another order. The evaluator [fills](Orders::filled) it before it gets anywhere else.

use std::cell::RefCell;

use super::certificates::{self, Certificate};
use super::x509::Subject;
use crate::call::FromValue;
use crate::context::Context;
use crate::error::Result;
use crate::heap::{Field, Struct, StructType, Value, no_methods};

/// The one function that takes an order as it is.
pub const SIGNING_FUNCTION: &[u8] = b"genSignedCert";

static ORDER: StructType =
    StructType { name: Certificate::GO_TYPE, fields: &[Field::new("number")], methods: no_methods };

/// The orders of one render.
#[derive(Default)]
pub struct Orders<'h>(RefCell<Vec<Order<'h>>>);

#[derive(Clone)]
struct Order<'h> {
    subject: Subject<'h>,
    signer: Option<Signer<'h>>,
    made: Option<Certificate<'h>>,
}

/// The CA that a certificate is asked of.
#[derive(Clone, Copy)]
pub enum Signer<'h> {
    Made(Certificate<'h>),
    Ordered(usize),
}

impl<'h> FromValue<'h> for Signer<'h> {
    const GO_TYPE: &'static str = Certificate::GO_TYPE;

    fn from_value(cx: &Context<'h>, value: Value<'h>, untyped: bool) -> Option<Self> {
        match value {
            Value::Struct(record) if let Some(number) = number_of(record) => Some(Signer::Ordered(number)),
            _ => Certificate::from_value(cx, value, untyped).map(Signer::Made),
        }
    }
}

impl<'h> Signer<'h> {
    /// Whether this render ordered it with `genCA`. Only such a one signs orders, so no chain of them is long.
    pub fn is_own_authority(self, cx: &Context<'h>) -> bool {
        matches!(self, Signer::Ordered(number) if cx.orders.0.borrow()[number].subject.is_ca)
    }

    pub fn certificate(self, cx: &Context<'h>) -> Result<Certificate<'h>> {
        match self {
            Signer::Made(certificate) => Ok(certificate),
            Signer::Ordered(number) => cx.orders.fill(cx, number),
        }
    }
}

impl<'h> Orders<'h> {
    /// An order for a certificate with a new key.
    pub fn place(
        &self,
        cx: &Context<'h>,
        subject: Subject<'h>,
        signer: Option<Signer<'h>>,
    ) -> Result<Value<'h>> {
        cx.heap.charge(
            size_of::<Order<'_>>() + size_of_val(&*subject.hosts) + size_of_val(&*subject.addresses),
        )?;
        let mut orders = self.0.borrow_mut();
        orders.push(Order { subject, signer, made: None });
        cx.heap.record(&ORDER, &[Value::Int(orders.len() as i64 - 1)]).map(Value::Struct)
    }

    /// How many orders are not filled yet.
    pub fn open(&self) -> usize {
        self.0.borrow().iter().filter(|order| order.made.is_none()).count()
    }

    /// The certificate, if `record` is an order for one, and else `record`.
    #[inline]
    pub fn filled(&self, cx: &Context<'h>, record: Struct<'h>) -> Result<Struct<'h>> {
        number_of(record).map_or(Ok(record), |number| self.fill(cx, number)?.record(cx))
    }

    fn fill(&self, cx: &Context<'h>, number: usize) -> Result<Certificate<'h>> {
        if let Some(made) = self.0.borrow()[number].made {
            return Ok(made);
        }
        let Order { subject, signer, .. } = self.0.borrow()[number].clone();
        let issuer = certificates::issuer(cx, signer.map(|signer| signer.certificate(cx)).transpose()?)?;
        let made = certificates::issue(cx, &subject, None, issuer)?;
        self.0.borrow_mut()[number].made = Some(made);
        Ok(made)
    }
}

#[inline]
fn number_of(record: Struct<'_>) -> Option<usize> {
    if record.is(&ORDER) { record.values()[0].as_integer().map(|number| number as usize) } else { None }
}
