//! SHA-crypt, the hash behind `$5$` and `$6$`. Libraries cut its salt to 16 bytes, and MySQL does not.

pub const DIGITS: &[u8] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// SHA-256 or SHA-512 of the parts, one after another.
pub type Hash = fn(&[&[u8]]) -> Vec<u8>;

/// The part after the last `$`.
pub fn sha_crypt(hash: Hash, password: &[u8], salt: &[u8], rounds: u32) -> String {
    let stretch = |bytes: &[u8], length| Vec::from_iter(bytes.iter().copied().cycle().take(length));
    let (length, alternate) = (password.len(), hash(&[password, salt, password]));
    let bits = (0..usize::BITS - length.leading_zeros()).map(|bit| length >> bit & 1 == 1);
    let by_bits = bits.map(|is_set| if is_set { &alternate[..] } else { password });
    let mut sum =
        hash(&[password, salt, &stretch(&alternate, length), &Vec::from_iter(by_bits).concat()]);
    let key = stretch(&hash(&vec![password; length]), length);
    let salt = stretch(&hash(&vec![salt; 16 + usize::from(sum[0])]), salt.len());
    for round in 0..rounds {
        let (first, last) = if round % 2 == 1 { (&key, &sum) } else { (&sum, &key) };
        let second: &[u8] = if round % 3 > 0 { &salt } else { &[] };
        let third: &[u8] = if round % 7 > 0 { &key } else { &[] };
        sum = hash(&[first, second, third, last]);
    }
    encode(&sum)
}

fn encode(sum: &[u8]) -> String {
    let (step, last) =
        if sum.len() == 32 { (21, [0, sum[31], sum[30]]) } else { (22, [0, 0, sum[63]]) };
    let third = sum.len() / 3;
    let triple = |n: usize| [0, 1, 2].map(|part| sum[(step * n + part * third) % (3 * third)]);
    let digits = (0..third).map(triple).chain([last]).flat_map(|[a, b, c]| {
        [0, 6, 12, 18].map(|shift| DIGITS[u32::from_be_bytes([0, a, b, c]) as usize >> shift & 63])
    });
    digits.take((sum.len() * 4).div_ceil(3)).map(char::from).collect()
}
