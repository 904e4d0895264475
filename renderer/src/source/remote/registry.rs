//! A conversation with one OCI registry, logging in when it asks.

use reqwest::StatusCode;
use serde::Deserialize;
use url::{Url, form_urlencoded};

use super::challenge::{Challenge, scopes};
use super::http::{self, Reply, Request, shown};
use super::logins::{self, Login};
use super::revalidate::Miss;
use crate::source::{Access, Call, Fetcher, failure, without_secrets};
use crate::{Error, Limits, Result};

pub(super) struct Registry<'a> {
    host: &'a str,
    /// The repository that is to be read, if any.
    repository: Option<&'a str>,
    /// Ends in `/v2/`.
    base: Url,
    access: &'a Access,
    call: &'a Call<'a>,
    authorization: Option<String>,
    has_login: bool,
}

impl<'a> Registry<'a> {
    pub fn new(
        host: &'a str,
        repository: Option<&'a str>,
        access: &'a Access,
        call: &'a Call<'a>,
    ) -> Result<Self> {
        let scheme = if access.plain_http { "http" } else { "https" };
        let server = if host == "docker.io" { "registry-1.docker.io" } else { host };
        let base = http::parse_url(&format!("{scheme}://{server}/v2/"))?.0;
        Ok(Registry { host, repository, base, access, call, authorization: None, has_login: false })
    }

    /// `path` is relative to `/v2/`, or is a link that the registry gave.
    pub fn get(&mut self, path: &str, accept: Option<&str>) -> Result<Reply, Miss> {
        self.ask(path, accept, false)
    }

    /// Registries that ration downloads do not count this.
    pub fn head(&mut self, path: &str, accept: Option<&str>) -> Result<Reply, Miss> {
        self.ask(path, accept, true)
    }

    fn ask(&mut self, path: &str, accept: Option<&str>, is_head: bool) -> Result<Reply, Miss> {
        let url = self.base.join(path).ok().filter(|url| url.origin() == self.base.origin());
        let url = url.ok_or_else(|| failure(format!("{} links to a page outside itself", self.host)))?;
        let send = |registry: &Self| {
            Request {
                is_head,
                ..Request::new(url.clone(), &registry.access.tls, registry.authorization.clone())
            }
            .header("accept", accept)
            .send(registry.call)
        };
        let mut reply = send(self)?;
        // A host that a blob redirects to has no claim on the registry's login.
        if reply.status == StatusCode::UNAUTHORIZED && reply.url.origin() == self.base.origin() {
            let challenge = reply.headers("www-authenticate").find_map(Challenge::parse);
            if let Some(authorization) = challenge.map(|it| self.answer(it)).transpose()?.flatten() {
                self.authorization = Some(authorization);
                reply = send(self)?;
            }
        }
        // An anonymous token is no credential of the user's.
        reply.was_authorized &= self.has_login;
        Ok(reply)
    }

    fn answer(&mut self, challenge: Challenge) -> Result<Option<String>, Miss> {
        let login = match Login::of(self.access) {
            Some(login) => Some(login),
            None => logins::find(self.host, self.access, self.call)?,
        };
        self.has_login = login.is_some();
        let basic = match &login {
            Some(Login::Password { username, password }) => Some(http::basic(username, password)),
            Some(Login::AccessToken(token)) => return Ok(Some(format!("Bearer {token}"))),
            _ => None,
        };
        let Challenge::Bearer { realm, service, scope } = challenge else { return Ok(basic) };
        let mut request = Request::new(http::parse_url(&realm)?.0, &self.access.tls, basic);
        if !http::is_http(&request.url) {
            return Err(failure(format!("{} names a token service that is no HTTP URL", self.host)).into());
        }
        if self.has_login && request.url.scheme() == "http" && !self.access.plain_http {
            let (host, realm) = (self.host, shown(&request.url));
            return Err(
                failure(format!("{host} asks for the login to be sent without TLS, to {realm}")).into()
            );
        }
        let scopes = scopes(scope.as_deref().unwrap_or_default(), self.repository);
        let service = service.map(|service| ("service", service));
        if let Some(Login::RefreshToken(token)) = &login {
            let grant =
                [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "chartproof")];
            let mut form = form_urlencoded::Serializer::new(String::new());
            let scope = (!scopes.is_empty()).then(|| ("scope", scopes.join(" ")));
            request.form = Some(form.extend_pairs(grant).extend_pairs(service).extend_pairs(scope).finish());
        } else {
            let scopes = scopes.iter().map(|scope| ("scope", scope));
            request.url.query_pairs_mut().extend_pairs(service).extend_pairs(scopes);
        }
        let mut reply = request.send(self.call)?;
        reply.was_authorized |= request.form.is_some();

        #[derive(Default, Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        let grant: Grant = serde_json::from_slice(&reply.success()?.body).unwrap_or_default();
        let token = [grant.token, grant.access_token].into_iter().flatten().find(|token| !token.is_empty());
        let token = token.ok_or_else(|| failure(format!("{} gave no token", shown(&request.url))))?;
        Ok(Some(format!("Bearer {token}")))
    }
}

/// The host and port of what a user gave as a registry, which may have a scheme and a path.
fn host_of(registry: &str) -> Result<&str> {
    let rest = registry.split_once("://").map_or(registry, |(_, rest)| rest);
    let host = rest.split('/').next().unwrap_or_default();
    if host.is_empty() || rest.contains('@') {
        let shown = without_secrets(&format!("oci://{rest}"));
        return Err(Error::input(format!("{shown} must be given as HOST or HOST:PORT, without a login")));
    }
    Ok(host)
}

impl Fetcher {
    /// Tries a login at a registry, and stores it where Helm will find it too. A password without a
    /// user is an identity token. Needs the `fetch` feature.
    pub fn login(&self, registry: &str, access: &Access, limits: &Limits) -> Result<()> {
        let (host, call) = (host_of(registry)?, self.call(limits));
        let login = Login::of(access).ok_or_else(|| Error::input("a login needs a password or a token"))?;
        Registry::new(host, None, access, &call)?
            .get("", None)
            .and_then(Reply::success)
            .map_err(Miss::cause)?;
        logins::store(host, &login, &call)
    }

    /// Forgets the login that Helm's configuration holds for a registry. Needs the `fetch` feature.
    pub fn logout(&self, registry: &str, limits: &Limits) -> Result<()> {
        logins::erase(host_of(registry)?, &self.call(limits))
    }
}
