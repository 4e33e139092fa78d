//! Message bodies that are derived from their numbers, so that the ledger can check them without storing them.

use rand::Rng;

/// A body starts with its number.
pub const MIN_BYTES: usize = 4;
pub const MAX_BYTES: usize = 5 << 20;
/// The number of offsets into the noise. It is prime, so that numbers a round distance apart get different bodies.
const OFFSETS: usize = 1_048_573;

pub struct Bodies {
    noise: Vec<u8>,
}

impl Bodies {
    pub fn new(random: &mut impl Rng) -> Self {
        let mut noise = vec![0; MAX_BYTES + OFFSETS];
        random.fill_bytes(&mut noise);
        Self { noise }
    }

    pub fn make(&self, number: u32, length: usize) -> Vec<u8> {
        [&number.to_be_bytes(), self.filling(number, length)].concat()
    }

    /// The number that a body claims.
    pub fn number_of(body: &[u8]) -> Option<u32> {
        body.first_chunk().copied().map(u32::from_be_bytes)
    }

    pub fn is_intact(&self, number: u32, length: usize, body: &[u8]) -> bool {
        body.get(MIN_BYTES..) == Some(self.filling(number, length))
    }

    fn filling(&self, number: u32, length: usize) -> &[u8] {
        &self.noise[number as usize % OFFSETS..][..length - MIN_BYTES]
    }
}
