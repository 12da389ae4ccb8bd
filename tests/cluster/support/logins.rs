//! Whole logins as a browser makes them: the form, the password, and the code that the application redeems.

use super::*;

const REALM: &str = "people";
const REDIRECT: &str = "http://localhost/callback";

/// A realm that locks a user out after two wrong passwords, with the users `person` and `victim`.
pub struct People(pub Admin);

/// A browser with the login form open.
pub struct Form {
    browser: Curl,
    action: String,
}

impl People {
    pub fn create(admin: &Admin) -> Self {
        let user = |name: &str| {
            json!({
                "username": name, "enabled": true, "firstName": name, "lastName": name, "email": format!("{name}@example.com"),
                "credentials": [{"type": "password", "value": "right"}],
            })
        };
        admin.post("", json!({
            "realm": REALM, "enabled": true, "accessCodeLifespan": 1800,
            "bruteForceProtected": true, "failureFactor": 2, "waitIncrementSeconds": 3600, "maxFailureWaitSeconds": 3600,
            "minimumQuickLoginWaitSeconds": 3600, "users": [user("person"), user("victim")],
            "clients": [{"clientId": "web", "publicClient": true, "redirectUris": [REDIRECT]}],
        }));
        Self(admin.clone())
    }

    /// Keycloak hashes each password anew at its next login.
    #[allow(dead_code, reason = "only the benchmark judges times")]
    pub fn use_cheapest_hash(&self) {
        self.0.edit(&format!("/{REALM}"), "passwordPolicy: hashAlgorithm(pbkdf2-sha256) and hashIterations(1)");
    }

    pub fn open_form(&self) -> Result<Form, String> {
        let (browser, url) = (Curl::default(), &self.0.url);
        let query = format!("client_id=web&response_type=code&redirect_uri={REDIRECT}");
        let page = browser.try_visit(&["-f", &format!("{url}/realms/{REALM}/protocol/openid-connect/auth?{query}")])?;
        Ok(Form { browser, action: attribute(&page, "action") })
    }

    pub fn redeem(&self, code: &str) -> Result<(), String> {
        let form =
            [("grant_type", "authorization_code"), ("client_id", "web"), ("redirect_uri", REDIRECT), ("code", code)];
        // `grant` would wait for a connection, and so hide an outage.
        let reply =
            self.0.grant_request(REALM, &form).send().and_then(|reply| reply.error_for_status()?.json::<Value>());
        reply.map(drop).map_err(|error| format!("{error:?}"))
    }

    pub fn log_in(&self) -> Result<(), String> {
        self.redeem(&self.open_form()?.send("person", "right")?)
    }
}

impl Form {
    /// Returns the code.
    pub fn send(&self, username: &str, password: &str) -> Result<String, String> {
        let login = format!("username={username}&password={password}");
        let to = self.browser.try_visit(&["-d", &login, "-o", "/dev/null", "-w", "%{redirect_url}", &self.action])?;
        let code = to.strip_prefix(REDIRECT).and_then(|query| query.split_once("&code="));
        code.map(|(_, code)| code.to_owned()).ok_or(format!("the password leads to {to:?}"))
    }
}

/// Has a form open, a code issued and a user locked out before `change`, and logs people in all through it.
pub fn assert_no_login_is_lost(people: &People, change: impl FnOnce()) {
    let send = |username, password| people.open_form().unwrap().send(username, password);
    let (form, code) = (people.open_form().unwrap(), send("person", "right").unwrap());
    until("the victim is locked out", || {
        (0..3).all(|_| send("victim", "wrong").is_err()) && send("victim", "right").is_err()
    });
    let logins = meanwhile(change, || {
        // People take their time, so most of it is spent with the form open.
        let form = people.open_form()?;
        sleep(Duration::from_secs(1));
        people.redeem(&form.send("person", "right")?)
    });
    assert!(logins.len() > 5 && logins.iter().all(Result::is_ok), "{logins:?}");
    assert_eq!(
        [people.redeem(&code), form.send("person", "right").and_then(|code| people.redeem(&code))],
        [Ok(()), Ok(())]
    );
    assert!(send("victim", "right").is_err());
}
