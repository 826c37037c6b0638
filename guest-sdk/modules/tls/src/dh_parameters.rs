//! Diffie-Hellman parameters.

use plan_sdk::resource::{Change, Check, Command, Refusal};
use plan_sdk::{Function, Value};

use crate::output::{Output, need_openssl, with_ownership};

const GENERATE: &str = "quietly dhparam -out new \"$1\"\npublish\n";

pub fn describe() -> Function {
    let function = Function::resource("dh_parameters", plan)
        .doc(
            "Makes Diffie-Hellman parameters on the host, with `openssl`.\n\n\
             That can take minutes. A file with anything else, or with another size, is replaced.",
        )
        .required("path", "path", "The file, in PEM.")
        .optional("bits", "integer", 2048, "The size of the prime.");
    with_ownership(function, None, "A new file has 644.")
}

fn plan(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let (output, bits) = (Output::new(args)?, args["bits"].to::<i64>());
    if !(512..=10_000).contains(&bits) {
        return Err("`bits` must be from 512 to 10000".into());
    }
    if !args["present"].to::<bool>() {
        check.remove(&output.path);
        return Ok(());
    }
    // `dhparam` itself would test the prime, which is slow.
    let look = Command::new(["openssl", "pkeyparam", "-noout", "-text", "-in", &output.path]);
    check.probe_ahead(look.clone());
    need_openssl(check)?;
    let first_line = check.probe(look).stdout.lines().next().unwrap_or_default().to_owned();
    if first_line.contains("DH") && first_line.contains(&format!("({bits} bit)")) {
        output.keep(check);
        return Ok(());
    }
    let command = output.draft(check, GENERATE).arg(bits.to_string());
    check.change(Change::new("generate").what(&format!("parameters of {bits} bits")));
    check.run(command);
    Ok(())
}
