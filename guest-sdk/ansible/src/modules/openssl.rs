use super::attributes::with_attributes;
use super::ssh::regenerates;
use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const DHPARAM: Module = Module {
    names: "openssl_dhparam",
    arguments: with_attributes!(
        "path state size force backup return_content select_crypto_backend"
    ),
    translate: dhparam,
};

pub const PRIVATEKEY: Module = Module {
    names: "openssl_privatekey",
    arguments: with_attributes!(
        "path state type size curve force regenerate passphrase cipher backup return_content select_crypto_backend"
    ),
    translate: privatekey,
};

fn work(kind: &'static str, args: &Arguments, own: impl FnOnce(Step) -> Step) -> Result<Work> {
    args.only_as("force=false backup=false return_content=false")?;
    let path = args.required("path")?;
    let step = own(Step::new(kind).with("path", &*path))
        .with("present", args.is_present()?)
        .attributed(args)?;
    Ok(Work::from(step).returning("filename", path))
}

fn dhparam(args: &Arguments) -> Result<Work> {
    let bits = args.integer("size")?.unwrap_or(4096);
    Ok(work("tls.dh_parameters", args, |step| step.with("bits", bits))?.returning("size", bits))
}

fn privatekey(args: &Arguments) -> Result<Work> {
    let (kind, bits) =
        (args.filled("type")?.unwrap_or("RSA".into()), args.integer("size")?.unwrap_or(4096));
    let algorithm = match (kind.as_str(), bits, args.filled("curve")?.as_deref()) {
        ("RSA", 2048 | 3072 | 4096, _) => format!("rsa-{bits}"),
        ("ECC", _, Some(curve @ ("secp256r1" | "secp384r1"))) => format!("ecdsa-p{}", &curve[4..7]),
        ("Ed25519", ..) => "ed25519".to_owned(),
        _ => return Err(args.unsupported(&format!("this size or curve of {kind}"))),
    };
    let (replace, takes_any) =
        (regenerates(args)?, args.text("regenerate")?.is_some_and(|it| it == "never"));
    if takes_any {
        return Err(args.unsupported("`regenerate: never`").hint("`fail` also keeps the key"));
    }
    let work =
        work("tls.key", args, |step| step.with("algorithm", algorithm).with("replace", replace))?;
    Ok(work.returning("type", kind).returning("size", bits))
}
