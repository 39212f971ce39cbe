//! FF1 (NIST SP 800-38G) in radix 2, for up to 256 bits.
//!
//! It is written out here, as it is in Python: the `fpe` crate refuses the small ranges of short ids.

use aes::Aes256;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use ethnum::U256;

const FEWEST_BITS: u32 = 7;

pub(super) struct Cipher(Aes256);

impl Cipher {
    pub fn new(key: [u8; 32]) -> Self {
        Self(Aes256::new(&key.into()))
    }

    /// Of the numbers up to `last`. Cycle walking narrows the permutation of a power of two to those.
    pub fn permute(&self, tweak: &[u8], last: U256, number: U256) -> U256 {
        let ff1 = Ff1::new(self, tweak, (256 - last.leading_zeros()).max(FEWEST_BITS));
        let mut result = ff1.encrypt(number);
        while result > last {
            result = ff1.encrypt(result);
        }
        result
    }

    #[inline]
    fn block(&self, block: u128) -> u128 {
        let mut bytes = block.to_be_bytes().into();
        self.0.encrypt_block(&mut bytes);
        u128::from_be_bytes(bytes.into())
    }
}

/// Single letters are the standard's names.
struct Ff1<'a> {
    cipher: &'a Cipher,
    u: u32,
    v: u32,
    b: u32,
    /// The block that has the round number, without that and the numeral. The MAC of the blocks before it is mixed in.
    round_block: u128,
}

impl<'a> Ff1<'a> {
    /// For a tweak of up to 46 bytes.
    fn new(cipher: &'a Cipher, tweak: &[u8], bits: u32) -> Self {
        let (u, v) = (bits / 2, bits - bits / 2);
        let (b, t, mut q) = (v.div_ceil(8), tweak.len(), [0; 64]);
        q[..t].copy_from_slice(tweak);
        let p = [1, 2, 1, 0, 0, 2, 10, u as u8, 0, 0, (bits >> 8) as u8, bits as u8, 0, 0, 0, t as u8];
        let mut state = u128::from_be_bytes(p);
        for block in q.chunks(16).take((t + 1 + b as usize % 16).div_ceil(16)) {
            state = cipher.block(state) ^ u128::from_be_bytes(block.try_into().expect("16 bytes"));
        }
        Self { cipher, u, v, b, round_block: state }
    }

    fn encrypt(&self, number: U256) -> U256 {
        let lowest = |bits: u32, number: u128| number & u128::MAX >> (128 - bits);
        let (mut left, mut right) = ((number >> self.v).as_u128(), lowest(self.v, number.as_u128()));
        for round in 0..10 {
            let sum = left.wrapping_add(self.y(round, right));
            (left, right) = (right, lowest(if round % 2 == 0 { self.u } else { self.v }, sum));
        }
        U256::from(left) << self.v | right
    }

    /// Its lowest 128 bits.
    #[inline]
    fn y(&self, round: u128, numeral: u128) -> u128 {
        let r = self.cipher.block(match self.b {
            16 => self.cipher.block(self.round_block ^ round) ^ numeral,
            b => self.round_block ^ (round << (8 * b)) ^ numeral,
        });
        match 4 * self.b.div_ceil(4) + 4 {
            20 => r << 32 | self.cipher.block(r ^ 1) >> 96,
            d => r >> (128 - 8 * d),
        }
    }
}
