//! The names that a policy's expressions can read.

use std::cell::OnceCell;

use chartproof_gocompat::{Data, Map};

use super::Request;
use crate::cel::{Meter, Outcome, Program, Stop, Value};
use crate::compiled::Compiled;
use crate::{group_of, identity};

pub struct Scope<'a> {
    compiled: &'a Compiled,
    meter: &'a Meter<'a>,
    known: Vec<(&'static str, Value)>,
    variables: Vec<Variable<'a>>,
}

struct Variable<'a> {
    name: &'a str,
    source: &'a str,
    value: OnceCell<Outcome>,
}

impl<'a> Scope<'a> {
    pub fn new(
        compiled: &'a Compiled,
        meter: &'a Meter<'a>,
        policy: &'a Data,
        request: &Request,
        parameters: Option<&Data>,
    ) -> Self {
        let or_null = |data: Option<&Data>| data.map_or(Value::Null, Value::of);
        let mut known = vec![
            ("object", Value::of(request.object)),
            ("oldObject", or_null(request.old)),
            ("params", or_null(parameters)),
            ("request", Value::of(&attributes(request))),
        ];
        if request.namespace.is_some() || request.namespace_name().is_empty() {
            known.push(("namespaceObject", or_null(request.namespace)));
        }
        let listed = policy.at(&["spec", "variables"]).and_then(Data::as_list).unwrap_or_default();
        let variable = |it: &'a Data| {
            let name = it.get("name")?.as_str()?;
            Some(Variable { name, source: it.get("expression")?.as_str()?, value: OnceCell::new() })
        };
        let variables = listed.iter().filter_map(variable).collect();
        Scope { compiled, meter, known, variables }
    }

    pub fn holds(&self, source: &str) -> Outcome<bool> {
        self.run(source, self.variables.len())?.as_bool()
    }

    pub fn message(&self, source: &str) -> Option<String> {
        self.compiled.message(source, &|name| self.value(name, self.variables.len()), self.meter)
    }

    /// Only the first `visible` variables can be read, so that none is defined by itself.
    fn run(&self, source: &str, visible: usize) -> Outcome {
        let program = self.compiled.programs.get(source, Program::compile);
        let program = program.ok_or_else(|| Stop::Unknown("it is too large, or is not valid CEL".into()))?;
        program.run(&|name| self.value(name, visible), self.meter)
    }

    fn value(&self, name: &str, visible: usize) -> Option<Outcome> {
        if let Some((_, value)) = self.known.iter().find(|(known, _)| *known == name) {
            return Some(Ok(value.clone()));
        }
        match name {
            "authorizer" | "request.userInfo" => Some(Err(Stop::Depends("who applies the object"))),
            "namespaceObject" => Some(Err(Stop::Depends("a Namespace that is not given"))),
            _ => {
                let name = name.strip_prefix("variables.")?;
                let position = self.variables[..visible].iter().position(|it| it.name == name)?;
                let variable = &self.variables[position];
                Some(variable.value.get_or_init(|| self.run(variable.source, position)).clone())
            }
        }
    }
}

/// The variable `request`.
fn attributes(request: &Request) -> Data {
    let (api_version, kind) = identity(request.object);
    let of_api = |key: &str, name: &str| {
        let entries = [("group", group_of(api_version)), ("version", request.version()), (key, name)];
        Data::from(entries.into_iter().map(|(key, text)| (key, Data::from(text))).collect::<Map>())
    };
    let mut all = Map::from_iter([
        ("dryRun", Data::Bool(false)),
        ("kind", of_api("kind", kind)),
        ("name", request.name().into()),
        ("operation", request.operation().into()),
        ("requestKind", of_api("kind", kind)),
        ("requestResource", of_api("resource", request.resource)),
        ("resource", of_api("resource", request.resource)),
    ]);
    if !request.namespace_name().is_empty() {
        all.insert("namespace", request.namespace_name());
    }
    all.into()
}
