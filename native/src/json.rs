//! Masks a JSON document. Objects and lists on a rule's path are written anew, and every other value keeps its text.

use ahash::RandomState;
use jiter::{Jiter, JiterError, Peek};
use serde::Deserialize;

use crate::actions::Decimal;
use crate::edit::{Edit, Masked};
use crate::reading::{self, Fact, Reading};
use crate::table::{Declined, Done, Entries, Place, deeper, require, text};
use crate::walk::Walk;

#[derive(Deserialize)]
pub(crate) enum Step {
    Copy,
    ByType {
        null: Place,
        boolean: Place,
        integer: Place,
        number: Place,
        string: Place,
        array: Place,
        object: Place,
        /// Python takes a document in which a list or object here starts with one of these, spaces aside.
        /// Each has three bytes or more.
        declined: Vec<String>,
    },
    Object(Entries),
    Array(Place),
    /// An object or a list that has several schemas to choose from.
    Choice(Place),
    Reading(Reading<Probe>),
    Edit(Box<Edit>),
    /// Only Python can mask a document that has a value here.
    Decline,
}

/// Any seeds will do: two names with one hash only send their record to Python.
const NAME_HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);

impl From<JiterError> for Declined {
    fn from(_: JiterError) -> Self {
        Declined
    }
}

#[derive(Deserialize)]
pub(crate) enum Probe {
    Absent,
    Decline,
    Member(String, Box<Probe>),
    Value,
}

impl reading::Probe for Probe {
    fn read(&self, _: &Walk, input: &[u8], is_walked: bool) -> Done<Fact> {
        self.read_from(&mut Jiter::new(input), is_walked)
    }
}

impl Probe {
    fn read_from(&self, parser: &mut Jiter, is_walked: bool) -> Done<Fact> {
        let (first, start) = (parser.peek()?, parser.current_index());
        match self {
            Probe::Absent => Ok(Fact::Absent),
            _ if first == Peek::Null => Ok(parser.known_null().map(|()| Fact::Absent)?),
            Probe::Value if first == Peek::String => Ok(Fact::Text(parser.known_str()?.into())),
            Probe::Value => match text(parser.known_skip(first).map(|()| parser.slice_to_current(start))?)? {
                word @ ("true" | "false") => Ok(Fact::Boolean(word == "true")),
                number if number.contains(['.', 'e', 'E']) => number.parse().map(Fact::Number).map_err(|_| Declined),
                number => number.parse().map(Fact::Integer).map_err(|_| Declined),
            },
            Probe::Member(wanted, inner) if first == Peek::Object => {
                let (mut fact, mut next) = (Fact::Absent, parser.known_object()?);
                while let Some(name) = next {
                    if name != wanted {
                        parser.next_skip()?;
                    } else {
                        fact = inner.read_from(parser, false)?;
                        if is_walked {
                            break;
                        }
                    }
                    next = parser.next_key()?;
                }
                Ok(fact)
            }
            _ => Err(Declined),
        }
    }
}

pub(crate) fn mask(walk: &mut Walk, root: Place, document: &[u8]) -> Done {
    require(matches!(document.trim_ascii_start(), [b'{' | b'[', ..]))?;
    mask_value(walk, root, document)
}

/// The text is one value of any type.
pub(crate) fn mask_value(walk: &mut Walk, place: Place, document: &[u8]) -> Done {
    text(document)?; // the parser does not check the strings that it skips
    let mut rewriter = Rewriter { walk, document, parser: Jiter::new(document) };
    let first = rewriter.parser.peek()?;
    rewriter.value(place, first, 0)?;
    Ok(rewriter.parser.finish()?)
}

struct Rewriter<'w, 't, 'b> {
    walk: &'w mut Walk<'t>,
    document: &'b [u8],
    parser: Jiter<'b>,
}

impl<'b> Rewriter<'_, '_, 'b> {
    fn skip(&mut self, first: Peek) -> Done<&'b [u8]> {
        let start = self.parser.current_index();
        self.parser.known_skip(first)?;
        Ok(self.parser.slice_to_current(start))
    }

    fn value(&mut self, place: Place, first: Peek, depth: u32) -> Done {
        let table = self.walk.table;
        match table.json.at(place, self.walk.host)? {
            Step::Copy => self.skip(first).map(|raw| self.walk.out.extend_from_slice(raw)),
            Step::ByType { null, boolean, integer, number, string, array, object, declined } => {
                let is_container = first == Peek::Array || first == Peek::Object;
                require(!(is_container && self.starts_with_any(declined)))?;
                let branch = match first {
                    Peek::Null => null,
                    Peek::True | Peek::False => boolean,
                    Peek::String => string,
                    Peek::Array => array,
                    Peek::Object => object,
                    _ if self.has_fraction() => number,
                    _ => integer,
                };
                self.value(*branch, first, deeper(depth)?)
            }
            Step::Object(members) if first == Peek::Object => self.object(members, depth),
            Step::Array(items) if first == Peek::Array => self.array(*items, depth),
            Step::Choice(inner) => {
                let was_in_choice = std::mem::replace(&mut self.walk.is_in_choice, true);
                let walked = self.value(*inner, first, depth);
                self.walk.is_in_choice = was_in_choice;
                walked
            }
            Step::Reading(reading) => {
                let place = reading.enter(self.walk, &self.document[self.parser.current_index()..])?;
                self.value(place, first, depth).map(|()| reading.leave(self.walk))
            }
            Step::Edit(edit) => self.replace(place, edit, first),
            _ => Err(Declined),
        }
    }

    fn starts_with_any(&self, starts: &[String]) -> bool {
        let rest = self.document.get(self.parser.current_index()..).unwrap_or_default();
        let rest = rest.iter().filter(|byte| !byte.is_ascii_whitespace());
        let third = rest.clone().nth(2); // nearly always enough to tell
        let mut likely = starts.iter().map(String::as_bytes).filter(|start| start.get(2) == third);
        likely.any(|start| rest.clone().take(start.len()).eq(start))
    }

    fn has_fraction(&self) -> bool {
        let mut rest = self.document.iter().skip(self.parser.current_index());
        rest.find(|byte| !matches!(byte, b'-' | b'0'..=b'9')).is_some_and(|byte| b".eE".contains(byte))
    }

    fn object(&mut self, members: &Entries, depth: u32) -> Done {
        let first_name = self.walk.names.len();
        self.walk.out.push(b'{');
        let mut next = self.parser.known_object()?;
        while let Some(name) = next {
            if self.walk.names.len() > first_name {
                self.walk.out.push(b',');
            }
            self.walk.names.push(NAME_HASHER.hash_one(name));
            put_text(&mut self.walk.out, name)?;
            self.walk.out.push(b':');
            let place = members.place_of_text(name, self.walk.host)?;
            let first = self.parser.peek()?;
            self.walk.context.are_siblings_stale = false;
            self.value(place, first, depth)?;
            next = self.parser.next_key()?;
        }
        self.walk.out.push(b'}');
        // Of a repeated name, Python keeps only the last value.
        let names = &mut self.walk.names[first_name..];
        names.sort_unstable();
        require(names.windows(2).all(|pair| pair[0] != pair[1]))?;
        self.walk.names.truncate(first_name);
        Ok(())
    }

    fn array(&mut self, items: Place, depth: u32) -> Done {
        self.walk.out.push(b'[');
        let mut next = self.parser.known_array()?;
        while let Some(first) = next {
            self.value(items, first, depth)?;
            next = self.parser.array_step()?;
            self.walk.out.extend(next.map(|_| b','));
        }
        self.walk.out.push(b']');
        Ok(())
    }

    fn replace(&mut self, place: Place, edit: &Edit, first: Peek) -> Done {
        let start = self.parser.current_index();
        if first != Peek::String {
            let raw = self.skip(first)?;
            return match self.replace_number(edit, text(raw)?) {
                Some(()) => Ok(()),
                None => self.walk.mask_in_python(place, edit, raw).map(drop),
            };
        }
        let original = self.parser.known_str()?;
        match self.walk.mask_text(edit, original) {
            Some(Masked::Text) if self.walk.text != original => return put_text(&mut self.walk.out, &self.walk.text),
            Some(Masked::Null) => self.walk.out.extend_from_slice(b"null"),
            Some(_) => self.walk.out.extend_from_slice(self.parser.slice_to_current(start)),
            None => drop(self.walk.mask_in_python(place, edit, self.parser.slice_to_current(start))?),
        }
        Ok(())
    }

    /// None if only Python can mask it.
    fn replace_number(&mut self, edit: &Edit, written: &str) -> Option<()> {
        if let Ok(integer) = written.parse() {
            let result = self.walk.mask_integer(edit, integer)?;
            let mut digits = itoa::Buffer::new();
            self.walk.out.extend(if result == integer { written } else { digits.format(result) }.bytes());
        } else {
            let original = Decimal::parse(written)?;
            let result = self.walk.mask_decimal(edit, original)?;
            self.walk.out.extend(if result == original { written.into() } else { result.to_string() }.bytes());
        }
        Some(())
    }
}

fn put_text(out: &mut Vec<u8>, text: &str) -> Done {
    if text.bytes().fold(true, |is_so, byte| is_so & (byte >= b' ') & (byte != b'"') & (byte != b'\\')) {
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
        return Ok(());
    }
    serde_json::to_writer(out, text).map_err(|_| Declined)
}
