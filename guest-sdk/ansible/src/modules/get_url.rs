use base64::prelude::{BASE64_STANDARD, Engine};
use plan_sdk::{Value as Wire, map};

use super::attributes::{self, with_attributes};
use super::{Arguments, Module, Step, Work};
use crate::engine::{from_wire, text_of};
use crate::stop::Result;

/// The file is the same whatever `timeout` and `tmp_dest` are.
pub const GET_URL: Module = Module {
    names: "get_url",
    arguments: with_attributes!(
        "url dest force backup checksum validate_certs timeout headers url_username|username url_password|password force_basic_auth http_agent tmp_dest use_proxy"
    ),
    translate: get_url,
};

/// The last name in its path.
pub fn name_in(url: &str) -> &str {
    url.split(['?', '#'])
        .next()
        .and_then(|path| path.rsplit('/').next())
        .filter(|it| !it.is_empty())
        .unwrap_or("index.html")
}

pub fn download(url: &str, dest: &str, args: &Arguments) -> Result<Step> {
    Ok(Step::new("files.download")
        .with("dest", dest)
        .with("src", url)
        .with("verify_tls", args.is("validate_certs", true)?))
}

fn get_url(args: &Arguments) -> Result<Work> {
    let (url, dest) = (args.required("url")?, args.required("dest")?);
    let mut headers = args.map("headers")?;
    headers.extend(args.filled("http_agent")?.map(|agent| ("User-Agent".to_owned(), agent)));
    if let Some(user) = args.filled("url_username")? {
        let login = BASE64_STANDARD
            .encode(format!("{user}:{}", args.text("url_password")?.unwrap_or_default()));
        headers.push(("Authorization".to_owned(), format!("Basic {login}")));
    }
    let mut step = download(&url, &dest, args)?
        .with(
            "headers",
            Wire::Map(headers.into_iter().map(|(name, value)| (name, value.into())).collect()),
        )
        .with("into_folder", true)
        .with("create_remote_dir", false)
        .with("compare", args.is("force", false)?)
        .with("backup", args.is("backup", false)?)
        .option("env", (!args.is("use_proxy", true)?).then(|| map! { "no_proxy" => "*" }))
        .attributed(args)?;
    if let Some(checksum) = args.filled("checksum")? {
        step = match checksum.split_once(':') {
            Some((_, list)) if list.contains("://") => step.with("checksums", list),
            Some((algorithm @ ("md5" | "sha1" | "sha256" | "sha384" | "sha512"), hex)) => {
                step.with(&format!("{algorithm}sum"), hex.trim())
            }
            Some((algorithm, _)) => {
                return Err(args.unsupported(&format!("a checksum by {algorithm}")));
            }
            None => return Err(args.wrong("checksum", "`ALGORITHM:CHECKSUM`")),
        };
    }
    let (host, inside) =
        (args.host.clone(), format!("{}/{}", dest.trim_end_matches('/'), name_in(&url)));
    let work = Work::from(step).returning("url", url);
    if dest.ends_with('/') {
        return Ok(work.describing(args, &inside).returning("dest", inside));
    }
    Ok(work.returning_on_demand(
        &["dest", "state", "owner", "group", "mode", "uid", "gid", "size"],
        move || {
            let is_folder = text_of(&attributes::stat(&host, &dest, true)?["kind"]) == "directory";
            let path = if is_folder { &inside } else { &dest };
            Ok([
                attributes::describe(&host, path)?,
                vec![("dest", from_wire(path.as_str().into()))],
            ]
            .concat())
        },
    ))
}
