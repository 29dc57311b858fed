//! Finds the API server and the login: in the pod, or in a kubeconfig.

use std::env;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::plugin::Exec;
use crate::arbiter::net::{Trust, read_file};
use crate::config::{ConfigError, Kubernetes, ServerUrl};

type Result<T> = std::result::Result<T, ConfigError>;

/// Where Kubernetes mounts a pod's login.
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// Keys of a kubeconfig that cannot be honoured, and what to do.
const UNHONOURED: [(&str, &str); 5] = [
    ("insecure-skip-tls-verify", "give the server's `certificate-authority` instead"),
    ("proxy-url", "give an address at which the server is reached directly"),
    ("auth-provider", "use an `exec` plugin, a token or a client certificate"),
    ("username", "use an `exec` plugin, a token or a client certificate"),
    ("as", "log in as that user instead"),
];

/// How to reach the API server just now. Tokens rotate, so this is read anew for each connection.
pub struct Access {
    pub url: ServerUrl,
    pub server_name: Option<String>,
    pub trust: Trust,
    pub token: Option<String>,
    pub plugin: Option<Exec>,
    pub context: Option<String>,
    pub namespace: Option<String>,
}

impl Access {
    pub fn find(settings: &Kubernetes) -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let files = match (&settings.kubeconfig, &settings.service_account, variable("KUBECONFIG"))
        {
            (Some(file), _, _) => vec![file.clone()],
            (None, Some(folder), _) => return Self::in_pod(folder),
            (None, None, Some(list)) => env::split_paths(&list).collect(),
            _ if variable("KUBERNETES_SERVICE_HOST").is_some() && settings.context.is_none() => {
                return Self::in_pod(Path::new(SERVICE_ACCOUNT));
            }
            _ => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        Self::in_kubeconfig(&Kubeconfig::read(&files)?, settings.context.as_deref())
    }

    fn in_pod(folder: &Path) -> Result<Self> {
        let variable = |name| {
            let mend = "outside a pod, set `kubeconfig`";
            env::var(name).map_err(|_| ConfigError::new(format!("{name} is not set"), mend))
        };
        let (host, port) =
            (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        Ok(Self {
            url: ServerUrl::parse(&format!("https://{host}:{port}"), None)?,
            server_name: None,
            trust: Trust { authorities: Some(read_file(&folder.join("ca.crt"))?), identity: None },
            token: Some(read_file(&folder.join("token"))?),
            plugin: None,
            context: None,
            namespace: read_file(&folder.join("namespace")).ok().map(|name| name.trim().to_owned()),
        })
    }

    fn in_kubeconfig(config: &Kubeconfig, context: Option<&str>) -> Result<Self> {
        let current = config.0.iter().find_map(|(file, _)| text(file, "current-context"));
        let name = context.or(current).ok_or_else(|| {
            ConfigError::new("the kubeconfig has no current context", "set `context`")
        })?;
        let context = config.entry("context", name)?.table;
        let cluster = config.entry("cluster", text(context, "cluster").unwrap_or_default())?;
        let user = match text(context, "user") {
            Some(name) => config.entry("user", name)?,
            None => Entry { table: &Value::Null, ..cluster },
        };
        let token_file =
            text(user.table, "tokenFile").map(|file| read_file(&user.folder.join(file)));
        let token = token_file.transpose()?.or(text(user.table, "token").map(str::to_owned));
        let (certificate, key) = (user.pem("client-certificate")?, user.pem("client-key")?);
        if certificate.is_some() && key.is_none() {
            let cause = "the kubeconfig's `client-certificate` has no key";
            return Err(ConfigError::new(cause, "add `client-key`"));
        }
        let authorities = cluster.pem("certificate-authority")?;
        // As with kubectl, a login that is given spares the plugin.
        let asks = user.table["exec"].is_object() && token.is_none() && certificate.is_none();
        let plugin = asks.then(|| Exec {
            table: user.table["exec"].clone(),
            folder: user.folder.to_owned(),
            cluster: cluster.describe(authorities.as_deref()),
        });
        Ok(Self {
            url: ServerUrl::parse(text(cluster.table, "server").unwrap_or_default(), None)?,
            server_name: text(cluster.table, "tls-server-name").map(str::to_owned),
            trust: Trust { authorities, identity: certificate.zip(key) },
            token,
            plugin,
            context: Some(name.to_owned()),
            namespace: text(context, "namespace").map(str::to_owned),
        })
    }
}

/// A string that is there and is not empty.
pub fn text<'a>(table: &'a Value, key: &str) -> Option<&'a str> {
    table[key].as_str().filter(|text| !text.is_empty())
}

/// Files and their folders. The first to define a name wins, as with kubectl.
struct Kubeconfig(Vec<(Value, PathBuf)>);

#[derive(Clone, Copy)]
struct Entry<'a> {
    table: &'a Value,
    folder: &'a Path,
}

impl Kubeconfig {
    fn read(files: &[PathBuf]) -> Result<Self> {
        let parse = |file: &PathBuf| {
            let tree = serde_norway::from_str(&read_file(file)?).map_err(|error| {
                // The parser's own words could quote a token.
                let line = error.location().map_or(1, |place| place.line());
                let cause = format!("{} is not valid YAML, at line {line}", file.display());
                ConfigError::new(cause, "check it with `kubectl config view`")
            })?;
            Ok((tree, file.parent().unwrap_or(file).to_owned()))
        };
        let present = files.iter().filter(|file| files.len() == 1 || file.exists());
        present.map(parse).collect::<Result<_>>().map(Self)
    }

    fn entry(&self, kind: &str, name: &str) -> Result<Entry<'_>> {
        let found = self.0.iter().find_map(|(file, folder)| {
            let named =
                file[format!("{kind}s")].as_array()?.iter().find(|it| it["name"] == name)?;
            Some(Entry { table: &named[kind], folder })
        });
        let entry = found.ok_or_else(|| {
            let cause = format!("the kubeconfig has no {kind} named {name:?}");
            ConfigError::new(cause, "list them with `kubectl config get-contexts`")
        })?;
        let is_set = |key| {
            entry.table[key] == true
                || text(entry.table, key).is_some()
                || entry.table[key].is_object()
        };
        match UNHONOURED.into_iter().find(|&(key, _)| is_set(key)) {
            Some((key, mend)) => {
                Err(ConfigError::new(format!("the kubeconfig's `{key}` cannot be used"), mend))
            }
            None => Ok(entry),
        }
    }
}

impl Entry<'_> {
    /// A cluster, as a plugin is told of it.
    fn describe(self, authorities: Option<&str>) -> Value {
        let mut extensions = self.table["extensions"].as_array().into_iter().flatten();
        let own = extensions.find(|it| it["name"] == "client.authentication.k8s.io/exec");
        json!({
            "server": self.table["server"],
            "tls-server-name": self.table["tls-server-name"],
            "certificate-authority-data": authorities.map(|pem| STANDARD.encode(pem)),
            "config": own.map(|it| &it["extension"]),
        })
    }

    /// PEM that is given under `KEY-data`, or in the file that `KEY` names.
    fn pem(self, key: &str) -> Result<Option<String>> {
        let Some(data) = text(self.table, &format!("{key}-data")) else {
            return text(self.table, key)
                .map(|file| read_file(&self.folder.join(file)))
                .transpose();
        };
        let bytes = STANDARD.decode(data.split_whitespace().collect::<String>()).ok();
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(Some).ok_or_else(|| {
            ConfigError::new(
                format!("the kubeconfig's `{key}-data` is damaged"),
                "give PEM in base64",
            )
        })
    }
}
