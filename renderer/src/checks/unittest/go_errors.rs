//! A failed render in Helm's words, and the part of those that `failedTemplate` compares.

use chartproof_template::{Error, ErrorKind, Site};

pub(super) const BAD_RELEASE_NAME: &str = "invalid release name, must match regex \
    ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$ and the length must not be longer than 53";

pub(super) struct Refusal {
    /// The file that Helm's message names first. Only an error that has a column is given to a file.
    pub file: Option<String>,
    pub text: String,
}

/// `None` where the failure is ours and not the chart's, such as a limit: no test may take that for a pass.
pub(super) fn refusal(error: &Error) -> Option<Refusal> {
    // Go starts a new error at each `include` and `tpl`, but not at a `template` action.
    let chain =
        error.sites.iter().enumerate().rev().filter(|(depth, site)| *depth == 0 || call(site).is_some());
    let chain: Vec<&Site> = chain.map(|(_, site)| site).collect();
    let message = match error.kind {
        ErrorKind::Limit(_) | ErrorKind::Cancelled => return None,
        ErrorKind::Syntax if chain.len() <= 1 => {
            let place = chain.first().map(|site| format!("{}:{}", site.file, site.line)).unwrap_or_default();
            return Some(Refusal { file: None, text: format!("parse error at ({place}): {}", cause(error)) });
        }
        ErrorKind::Refused => error.message.clone(),
        ErrorKind::Lookup => format!("error calling lookup: {}", error.message),
        ErrorKind::Syntax | ErrorKind::Execution => {
            let calls = chain.windows(2).map(|pair| {
                let (function, name) = call(pair[0]).unwrap_or_default();
                let Site { file, line, column, .. } = pair[1];
                let column = *column as usize + second_field(pair[1]).unwrap_or(0);
                let place = format!(
                    "template: {file}:{line}:{column}: executing {name:?} at <{}>",
                    expression(pair[1])
                );
                format!("error calling {function}: {place}: ")
            });
            calls.collect::<String>() + &cause(error)
        }
    };
    // Of a message with several lines, helm-unittest drops the first.
    let text = message.split_once('\n').map_or(&*message, |(_, rest)| rest).trim_start_matches('\n').into();
    Some(Refusal { file: chain.first().map(|site| site.file.to_string()), text })
}

fn expression(site: &Site) -> &str {
    site.source_line.get(site.column as usize..(site.column + site.length) as usize).unwrap_or_default()
}

/// Where the second part of a chain such as `.Values.a.b` starts. Go places the whole chain there.
fn second_field(site: &Site) -> Option<usize> {
    expression(site).strip_prefix(['.', '$'])?.find('.').map(|at| at + 1)
}

/// The function that a site calls, if that is `include` or `tpl`, and the name of what it runs.
fn call(site: &Site) -> Option<(&'static str, &str)> {
    let text = expression(site);
    let function = ["include", "tpl"].into_iter().find(|function| text.starts_with(function))?;
    let name = text.strip_prefix("include \"").and_then(|rest| rest.split('"').next());
    Some((function, name.unwrap_or("gotpl")))
}

/// The engine's own words as Go has them, for the errors that charts' tests provoke.
fn cause(error: &Error) -> String {
    let site = error.sites.first();
    let message = error.message.split("; did you mean ").next().unwrap_or_default();
    let is_name = |word: &str| word.chars().all(|it| it.is_ascii_alphanumeric());
    let (function, rest) =
        message.split_once(": ").filter(|(word, _)| is_name(word)).unwrap_or(("", message));
    if let Some((field, _)) = rest.strip_prefix("nil pointer evaluating ").and_then(|it| it.split_once(':')) {
        return format!("nil pointer evaluating interface {{}}{field}");
    }
    let field = rest.split_once(" in type ").filter(|_| rest.starts_with("can't evaluate field"));
    if let Some((start, "string" | "float64" | "bool" | "[]interface {}")) = field
        && site.and_then(second_field).is_some()
    {
        return format!("{start} in type interface {{}}");
    }
    let types = rest.strip_prefix("wrong type for argument ").and_then(|it| it.split_once(": expected "));
    if let Some((wanted, got)) = types.and_then(|(_, types)| types.split_once(", got ")) {
        let before = site.and_then(|site| site.source_line.get(..site.column as usize));
        return match got {
            "nil" if before.is_some_and(|text| text.trim_end().ends_with('|')) => {
                format!("invalid value; expected {wanted}")
            }
            "nil" => format!("wrong type for value; expected {wanted}; got interface {{}}"),
            _ => format!("wrong type for value; expected {wanted}; got {got}"),
        };
    }
    let missing = rest.strip_prefix("no template ").and_then(|it| it.strip_suffix(" is defined"));
    match (function, missing) {
        ("", Some(name)) => format!("template {name} not defined"),
        ("", None) => rest.into(),
        (_, Some(name)) => {
            format!(
                "error calling {function}: template: no template {name} associated with template \"gotpl\""
            )
        }
        (_, None) => format!("error calling {function}: {rest}"),
    }
}
