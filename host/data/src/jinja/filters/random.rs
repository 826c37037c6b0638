//! `random` and `shuffle`, with Python's own sequence for each seed.

use minijinja::{Error, Value};
use rand_mt::Mt;
use sha2::Sha512;

use super::hashes::digest;
use super::numbers::integer;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::print;
use crate::jinja::secrets::known_text;

pub const FILTERS: &[Definition] =
    &[("random", "start step seed", random), ("shuffle", "seed", shuffle)];

/// What stands in for chance. A deploy must give the same result each time.
pub fn host_seed(call: &Call) -> Result<String, Error> {
    let host = call.state.lookup("inventory_hostname").filter(|it| !it.is_undefined());
    let host = host.map(|it| print::string(call.state, &it)).transpose()?;
    Ok(format!("{}\0{}", host.unwrap_or_default(), call.text()?))
}

struct Generator(Mt);

impl Generator {
    fn new(call: &Call, seed: Option<Value>) -> Result<Generator, Error> {
        let of_text =
            |text: String| [text.as_bytes(), &digest::<Sha512>(&[text.as_bytes()])].concat();
        let number = match seed {
            None => of_text(host_seed(call)?),
            Some(seed) if seed.as_str().is_some() => of_text(known_text(call.state, &seed)?),
            Some(seed) => {
                let whole = i128::try_from(call.known(&seed)?);
                let whole =
                    whole.map_err(|_| call.error("needs text or a whole number for `seed`"))?;
                whole.unsigned_abs().to_be_bytes().to_vec()
            }
        };
        // The key is that number in words of 32 bits, the lowest first.
        let zeros = number.iter().take_while(|byte| **byte == 0).count().min(number.len() - 1);
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        Ok(Generator(Mt::new_with_key(Vec::from_iter(number[zeros..].rchunks(4).map(word)))))
    }

    /// `limit` is above 0.
    fn below(&mut self, limit: u128) -> u128 {
        let bits = u128::BITS - limit.leading_zeros();
        loop {
            let word =
                |at: u32| u128::from(self.0.next_u32() >> 32u32.saturating_sub(bits - at)) << at;
            let number: u128 = (0..bits).step_by(32).map(word).sum();
            if number < limit {
                return number;
            }
        }
    }
}

fn random(call: &Call) -> Outcome {
    let mut generator = Generator::new(call, call.get("seed"))?;
    let (start, step) = (call.integer("start")?.unwrap_or(0), call.integer("step")?.unwrap_or(0));
    let nothing = || call.error("has nothing to choose from");
    if !call.input.is_integer() {
        let items = call.items()?;
        return match items.len() {
            _ if start != 0 || step != 0 => {
                Err(call.error("takes `start` and `step` only with a number"))
            }
            0 => Err(nothing()),
            count => Ok(items[generator.below(count as u128) as usize].clone()),
        };
    }
    let (start, step) = (i128::from(start), i128::from(if step == 0 { 1 } else { step }));
    let span =
        i128::try_from(call.input.clone())?.saturating_sub(start).saturating_mul(step.signum());
    let span = u128::try_from(span).ok().filter(|it| *it > 0).ok_or_else(nothing)?;
    Ok(integer(start + step * generator.below(span.div_ceil(step.unsigned_abs())) as i128))
}

fn shuffle(call: &Call) -> Outcome {
    let mut generator = Generator::new(call, call.get("seed").filter(Value::is_true))?;
    let mut items = call.items()?;
    for last in (1..items.len()).rev() {
        items.swap(last, generator.below(last as u128 + 1) as usize);
    }
    Ok(items.into())
}
