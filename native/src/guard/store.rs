//! The fingerprints of a run's originals. They are keyed hashes of 80 bits, in a file; only two filters are in memory.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Result, Seek, SeekFrom, Write};
use std::path::PathBuf;

use ahash::AHashMap;
use siphasher::sip128::SipHasher13;

use super::letters::{LONG_START, LONGEST, Letters, SHORTEST};

const BUCKETS: usize = 256;
const MOST_BUFFERED: usize = 1 << 20;
/// In words of 8 bytes. A filter that is full finds all the same, but asks the file more often.
const MOST_WORDS: usize = 4 << 20;
const ENTRY_BYTES: usize = 12;

/// From the top: the fingerprint, 15 bits of origin, whether a detector knows it, a hash of its first letters, and
/// whether those are `SHORTEST` and not `LONG_START`.
type Entry = u128;

pub struct Match {
    pub origin: u16,
    pub is_detected: bool,
}

#[derive(Clone, Copy)]
struct Key(SipHasher13);

impl Key {
    fn fingerprint(&self, letters: &[u8]) -> u128 {
        self.0.hash(letters).as_u128() >> 48
    }

    /// It only feeds a filter, so it is quick and not strong.
    #[inline]
    fn start<const WIDTH: usize>(&self, letters: &[u8]) -> Option<u32> {
        let mut padded = [0; 16];
        padded[..WIDTH].copy_from_slice(letters.first_chunk::<WIDTH>()?);
        let (number, (low, high)) = (u128::from_le_bytes(padded), self.0.keys());
        let product = u128::from(number as u64 ^ low) * u128::from((number >> 64) as u64 ^ high | 1 << 63);
        let mixed = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Some((mixed >> 32) as u32 & !1 | u32::from(WIDTH == SHORTEST))
    }
}

/// A Bloom filter in which each value sets four bits of one word.
#[derive(Default)]
struct Filter(Vec<u64>);

impl Filter {
    fn for_values(count: u64) -> Self {
        Self(vec![0; (count.div_ceil(6) as usize).min(MOST_WORDS)])
    }

    #[inline]
    fn place(&self, hash: u64) -> (usize, u64) {
        let word = ((u128::from(hash) * self.0.len() as u128) >> 64) as usize;
        let mixed = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (word, [58, 52, 46, 40].into_iter().fold(0, |bits, shift| bits | 1 << (mixed >> shift & 63)))
    }

    fn add(&mut self, hash: u64) {
        let (word, bits) = self.place(hash);
        self.0[word] |= bits;
    }

    #[inline]
    fn may_hold(&self, hash: u64) -> bool {
        let (word, bits) = self.place(hash);
        self.0.get(word).is_some_and(|word| word & bits == bits)
    }
}

/// Collects the originals. What does not fit in memory goes to a second file, in buckets.
pub struct Builder {
    key: Key,
    path: PathBuf,
    buckets: Vec<Vec<Entry>>,
    buffered: usize,
    spill: Option<File>,
    /// For each bucket, where its parts start in that file, and how many entries each has.
    spilled: Vec<Vec<(u64, usize)>>,
    lengths: Vec<u64>,
    /// Of the different originals: with a long start, and with a short one.
    counts: [u64; 2],
}

impl Builder {
    pub fn new(key: &[u8; 16], path: PathBuf) -> Self {
        let (key, lengths) = (Key(SipHasher13::new_with_key(key)), vec![0; LONGEST + 1]);
        let (buckets, spilled) = (vec![vec![]; BUCKETS], vec![vec![]; BUCKETS]);
        Self { key, path, buckets, buffered: 0, spill: None, spilled, lengths, counts: [0; 2] }
    }

    pub fn add(&mut self, letters: &str, origin: u16, is_detected: bool) -> Result<()> {
        let letters = letters.as_bytes();
        let start = self.key.start::<LONG_START>(letters).or(self.key.start::<SHORTEST>(letters)).unwrap_or(0);
        let entry = self.key.fingerprint(letters) << 48
            | u128::from(origin) << 33
            | u128::from(is_detected) << 32
            | u128::from(start);
        self.buckets[(entry >> 120) as usize].push(entry);
        self.lengths[letters.len()] = 1;
        self.buffered += 1;
        if self.buffered == MOST_BUFFERED { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let file = match &mut self.spill {
            Some(file) => file,
            None => self.spill.insert(created(&self.path.with_extension("spill"))?),
        };
        let mut at = file.stream_position()?;
        let mut writer = BufWriter::with_capacity(1 << 20, file);
        for (bucket, parts) in self.buckets.iter_mut().zip(&mut self.spilled) {
            parts.push((at, bucket.len()));
            at += (bucket.len() * size_of::<Entry>()) as u64;
            bucket.drain(..).try_for_each(|entry| writer.write_all(&entry.to_le_bytes()))?;
        }
        self.buffered = 0;
        writer.flush()
    }

    /// Calls `visit` in order with each different pair of original and origin, and how often it was added.
    fn each(&mut self, mut visit: impl FnMut(Entry, u64) -> Result<()>) -> Result<()> {
        let (mut entries, mut bytes) = (vec![], vec![]);
        for (bucket, parts) in self.buckets.iter().zip(&self.spilled) {
            entries.clone_from(bucket);
            for (&(start, count), mut file) in parts.iter().zip(self.spill.iter().cycle()) {
                bytes.resize(count * size_of::<Entry>(), 0);
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(&mut bytes)?;
                entries.extend(bytes.chunks_exact(16).filter_map(|it| it.try_into().ok()).map(Entry::from_le_bytes));
            }
            entries.sort_unstable();
            for same in entries.chunk_by(|one, other| one >> 33 == other >> 33) {
                visit(same[same.len() - 1], same.len() as u64)?;
            }
        }
        Ok(())
    }

    /// By origin, how many different originals it has, and how many in all.
    pub fn spread(&mut self) -> Result<AHashMap<u16, (u64, u64)>> {
        let (mut spread, mut counts) = (AHashMap::<u16, (u64, u64)>::new(), [0; 2]);
        self.each(|entry, count| {
            let (different, total) = spread.entry(origin_of(entry)).or_default();
            (*different, *total) = (*different + 1, *total + count);
            counts[entry as usize & 1] += 1;
            Ok(())
        })?;
        self.counts = counts;
        Ok(spread)
    }

    /// Call `spread` first. An original that was added more often than its origin's limit is common, and is left out.
    pub fn finish(mut self, limits: &AHashMap<u16, u64>) -> Result<Store> {
        let total = self.counts[0] + self.counts[1];
        let (mut wholes, mut starts) = (Filter::for_values(total), self.counts.map(Filter::for_values));
        let mut index = vec![0; (total as usize / 64).clamp(1, 1 << 20) + 1];
        let mut writer = BufWriter::with_capacity(1 << 20, created(&self.path)?);
        self.each(|entry, count| {
            if entry >> 32 & 1 == 0 && limits.get(&origin_of(entry)).is_some_and(|&limit| count > limit) {
                return Ok(());
            }
            wholes.add((entry >> 64) as u64);
            starts[entry as usize & 1].add((entry as u64) << 32);
            let slot = slot_of(entry >> 48, &index);
            index[slot + 1] += 1;
            writer.write_all(&entry.to_be_bytes()[..ENTRY_BYTES])
        })?;
        (1..index.len()).for_each(|slot| index[slot] += index[slot - 1]);
        for words in [&self.lengths, &index, &wholes.0, &starts[0].0, &starts[1].0] {
            [words.len() as u64].iter().chain(words).try_for_each(|word| writer.write_all(&word.to_le_bytes()))?;
        }
        writer.write_all(&index[index.len() - 1].to_le_bytes())?;
        if self.spill.take().is_some() {
            std::fs::remove_file(self.path.with_extension("spill"))?;
        }
        Ok(Store { key: self.key, file: writer.into_inner()?, lengths: self.lengths, index, wholes, starts })
    }
}

fn created(path: &PathBuf) -> Result<File> {
    File::options().read(true).write(true).create(true).truncate(true).open(path)
}

fn origin_of(entry: Entry) -> u16 {
    (entry >> 33) as u16 & 0x7fff
}

fn slot_of(fingerprint: u128, index: &[u64]) -> usize {
    ((fingerprint * (index.len() as u128 - 1)) >> 80) as usize
}

pub struct Store {
    key: Key,
    file: File,
    /// 1 at each length that some original has.
    lengths: Vec<u64>,
    /// How many entries come before each slot.
    index: Vec<u64>,
    wholes: Filter,
    starts: [Filter; 2],
}

impl Store {
    pub fn open(key: &[u8; 16], path: PathBuf) -> Result<Self> {
        fn word(reader: &mut impl Read) -> Result<u64> {
            let mut bytes = [0; 8];
            reader.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
        }
        let mut reader = BufReader::new(File::open(path)?);
        reader.seek(SeekFrom::End(-8))?;
        let count = word(&mut reader)?;
        reader.seek(SeekFrom::Start(count * ENTRY_BYTES as u64))?;
        let mut words = || {
            let mut words = vec![0; word(&mut reader)? as usize];
            words.iter_mut().try_for_each(|slot| word(&mut reader).map(|word| *slot = word)).map(|()| words)
        };
        let (lengths, index, wholes) = (words()?, words()?, Filter(words()?));
        let starts = [Filter(words()?), Filter(words()?)];
        Ok(Self { key: Key(SipHasher13::new_with_key(key)), file: reader.into_inner(), lengths, index, wholes, starts })
    }

    pub fn count(&self) -> u64 {
        self.index.last().map_or(0, |&count| count)
    }

    /// Calls `found` with the letters of each original in the text.
    pub fn search(&self, text: &Letters, anywhere: bool, mut found: impl FnMut(&str, Match)) -> Result<()> {
        let (bytes, mut outcome) = (text.text.as_bytes(), Ok(()));
        text.starts(anywhere, |at| {
            let (long, short) = (self.key.start::<LONG_START>(&bytes[at..]), self.key.start::<SHORTEST>(&bytes[at..]));
            let is_met =
                |filter: &Filter, start: Option<u32>| start.is_some_and(|it| filter.may_hold(u64::from(it) << 32));
            let (is_long, is_short) = (is_met(&self.starts[0], long), is_met(&self.starts[1], short));
            if is_long | is_short {
                let (width, longest) =
                    (if is_short { SHORTEST } else { LONG_START }, if is_long { LONGEST } else { LONG_START - 1 });
                for length in (width..=longest.min(bytes.len() - at)).filter(|&length| self.lengths[length] == 1) {
                    let letters =
                        text.text.get(at..at + length).filter(|_| anywhere || text.may_end(at + length, length));
                    if let Some(Err(error)) = letters.map(|letters| self.look_up(letters, &mut found)) {
                        outcome = Err(error);
                    }
                }
            }
        });
        outcome
    }

    pub fn look_up(&self, letters: &str, found: &mut impl FnMut(&str, Match)) -> Result<()> {
        let fingerprint = self.key.fingerprint(letters.as_bytes());
        if !self.wholes.may_hold((fingerprint >> 16) as u64) {
            return Ok(());
        }
        let slot = slot_of(fingerprint, &self.index);
        let mut entries = vec![0; (self.index[slot + 1] - self.index[slot]) as usize * ENTRY_BYTES];
        (&self.file).seek(SeekFrom::Start(self.index[slot] * ENTRY_BYTES as u64))?;
        (&self.file).read_exact(&mut entries)?;
        for entry in entries.chunks_exact(ENTRY_BYTES).filter(|entry| entry[..10] == fingerprint.to_be_bytes()[6..]) {
            let rest = u16::from_be_bytes([entry[10], entry[11]]);
            found(letters, Match { origin: rest >> 1, is_detected: rest & 1 == 1 });
        }
        Ok(())
    }
}
