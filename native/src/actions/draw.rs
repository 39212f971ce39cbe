//! Turns a keyed hash into choices.

/// Spends a 256-bit number on independent choices.
pub(super) struct Draw([u64; 4]);

impl Draw {
    pub fn new(digest: [u8; 32]) -> Self {
        Self([0, 8, 16, 24].map(|at| u64::from_be_bytes(digest[at..at + 8].try_into().expect("8 bytes"))))
    }

    /// For a limit of up to 2 to the 64th.
    pub fn below(&mut self, limit: u128) -> u128 {
        self.0.iter_mut().fold(0, |remainder, limb| {
            let dividend = remainder << 64 | u128::from(*limb);
            *limb = (dividend / limit) as u64;
            dividend - u128::from(*limb) * limit
        })
    }

    pub fn bits(&mut self, count: u32) -> u128 {
        self.below(1 << count.min(64)) | self.below(1 << count.saturating_sub(64)) << 64
    }

    pub fn of<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len() as u128) as usize]
    }

    /// With a digit for each #, and a letter for each ?.
    pub fn filled(&mut self, pattern: &str) -> impl Iterator<Item = char> {
        pattern.chars().map(|sign| match sign {
            '#' => char::from(*self.of(b"0123456789")),
            '?' => char::from(*self.of(b"BEFHJLNPRTUWXZ")),
            _ => sign,
        })
    }

    pub fn fill(&mut self, pattern: &str) -> String {
        self.filled(pattern).collect()
    }
}
