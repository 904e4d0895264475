//! IP addresses, and ranges of them.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::cel::{Meter, Outcome, Value, failed, mismatch};
use crate::syntax::is_digits;

pub fn call(name: &str, arguments: &[Value], _: &Meter) -> Outcome<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("isIP", [Value::String(text)]) => Value::Bool(read_address(text).is_some()),
        ("isCIDR", [Value::String(text)]) => Value::Bool(read_range(text).is_some()),
        ("ip", [text @ Value::String(_)]) => Value::Ip(address(text)?),
        ("cidr", [text @ Value::String(_)]) => Value::Cidr(range(text)?),
        ("ip.isCanonical", [value @ Value::String(text)]) => {
            Value::Bool(address(value)?.to_string() == **text)
        }
        ("string", [Value::Ip(address)]) => Value::String(address.to_string().into()),
        ("family", [Value::Ip(address)]) => Value::Int(if address.is_ipv4() { 4 } else { 6 }),
        ("isUnspecified", [Value::Ip(address)]) => Value::Bool(address.is_unspecified()),
        ("isLoopback", [Value::Ip(address)]) => Value::Bool(address.is_loopback()),
        ("isLinkLocalUnicast", [Value::Ip(address)]) => Value::Bool(is_link_local_unicast(*address)),
        ("isLinkLocalMulticast", [Value::Ip(address)]) => Value::Bool(is_link_local_multicast(*address)),
        ("isGlobalUnicast", [Value::Ip(address)]) => Value::Bool(is_global_unicast(*address)),
        ("string", [Value::Cidr(own)]) => Value::String(own.to_string().into()),
        ("ip", [Value::Cidr(own)]) => Value::Ip(own.addr()),
        ("prefixLength", [Value::Cidr(own)]) => Value::Int(own.prefix_len().into()),
        ("masked", [Value::Cidr(own)]) => Value::Cidr(own.trunc()),
        ("containsIP", [Value::Cidr(own), other]) => Value::Bool(own.contains(&address(other)?)),
        ("containsCIDR", [Value::Cidr(own), other]) => Value::Bool(own.contains(&range(other)?)),
        _ => return Ok(None),
    }))
}

fn address(value: &Value) -> Outcome<IpAddr> {
    match value {
        Value::Ip(address) => Ok(*address),
        Value::String(text) => read_address(text).ok_or_else(|| failed("a text is no IP address")),
        _ => Err(mismatch()),
    }
}

fn range(value: &Value) -> Outcome<IpNet> {
    match value {
        Value::Cidr(range) => Ok(*range),
        Value::String(text) => read_range(text).ok_or_else(|| failed("a text is no range of addresses")),
        _ => Err(mismatch()),
    }
}

/// Unlike a field of a built-in kind, CEL takes no leading zeros, and no IPv4 address in the guise of IPv6.
fn read_address(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn read_range(text: &str) -> Option<IpNet> {
    let (address, digits) = text.split_once('/')?;
    let is_plain = is_digits(digits) && (digits == "0" || !digits.starts_with('0'));
    IpNet::new(read_address(address)?, digits.parse().ok().filter(|_| is_plain)?).ok()
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

/// Private addresses count too.
fn is_global_unicast(address: IpAddr) -> bool {
    let is_for_many =
        address.is_multicast() || matches!(address, IpAddr::V4(address) if address.is_broadcast());
    !(is_for_many || address.is_unspecified() || address.is_loopback() || is_link_local_unicast(address))
}
