//! Masks a topic's keys, or its values: finds each one's format and place by its first bytes.

use ahash::AHashMap;
use serde::Deserialize;

use crate::edit::Edit;
use crate::record::{Outcome, mask_plain_text};
use crate::table::{Declined, Done, Part, Place};
use crate::varint::from_twos_complement;
use crate::walk::Walk;
use crate::{avro, json, protobuf};

const ID_BYTES: usize = 5;
const MOST_ROUTES: usize = 4096;

/// What to do with the payloads that start with `head`: a schema id and any Protobuf message indexes, or Connect's
/// envelope up to its payload.
#[derive(Deserialize)]
struct Route {
    /// Empty if the route holds for only one payload.
    head: Vec<u8>,
    /// What is written in its place.
    prefix: Vec<u8>,
    body: Body,
    roots: Option<Place>,
}

#[derive(Deserialize)]
enum Body {
    Copy,
    Avro(Place),
    Json(Place),
    Protobuf(Place),
    Enveloped(Place),
    Python,
}

/// For the payloads that no framing starts like.
#[derive(Deserialize)]
struct Unframed {
    is_copied: bool,
    json: Option<Route>,
    has_envelopes: bool,
    text: Option<Edit>,
    /// For the keys of Java's IntegerSerializer and LongSerializer, after their size.
    integer: Option<(usize, Edit)>,
}

#[derive(Deserialize)]
pub(crate) struct Payloads {
    /// One whose first byte is this or more is copied as it is.
    verbatim_from: u16,
    /// One of this size may only look framed.
    checked_size: Option<usize>,
    #[serde(default)]
    pub is_never_framed: bool,
    /// Without it, Python takes every payload that is not copied.
    unframed: Option<Unframed>,
    /// The place at which Python masks a whole payload.
    in_python: Place,
    #[serde(skip)]
    routes: Routes,
}

/// By the first bytes of their heads.
#[derive(Default)]
struct Routes {
    known: AHashMap<[u8; ID_BYTES], Vec<Route>>,
    count: usize,
}

impl Payloads {
    pub fn mask<'t>(&mut self, walk: &mut Walk<'t>, part: Part, payload: &'t [u8]) -> Done<Outcome> {
        if let Some(outcome) = self.mask_here(walk, part, payload)? {
            return Ok(outcome);
        }
        walk.start(&[]);
        let is_written = walk.mask_in_python(self.in_python, &Edit::default(), payload)?;
        Ok(if is_written { Outcome::Written } else { Outcome::Null })
    }

    /// None if it is for Python.
    fn mask_here<'t>(&mut self, walk: &mut Walk<'t>, part: Part, payload: &'t [u8]) -> Done<Option<Outcome>> {
        let Some(&first) = payload.first().filter(|&&first| u16::from(first) < self.verbatim_from) else {
            return Ok(Some(Outcome::Unchanged));
        };
        let Some(unframed) = &self.unframed else { return Ok(None) };
        if let Some((size, edit)) = &unframed.integer {
            return Ok(if payload.len() == *size { mask_integer(walk, edit, payload) } else { None });
        }
        let may_be_envelope = || unframed.has_envelopes && memchr::memmem::find(payload, b"\"payload\"").is_some();
        match (first, &unframed.json, &unframed.text) {
            (0, ..) if Some(payload.len()) != self.checked_size => self.routes.mask(walk, part, payload),
            (0..=3, ..) => Ok(None),
            _ if unframed.is_copied => Ok(Some(Outcome::Unchanged)),
            (b'{', Some(_), _) if may_be_envelope() => self.routes.mask(walk, part, payload),
            (b'{' | b'[', Some(route), _) => route.mask(walk, part, payload),
            // Whatever might start a JSON document is not plain text.
            (b'!' | b'#'..=b'Z' | b'\\'..=b'z' | b'|'..=0xee, _, Some(edit)) => {
                walk.start(&[]);
                Ok(mask_plain_text(walk, edit, payload))
            }
            _ => Ok(None),
        }
    }
}

/// None if only Python can mask it.
fn mask_integer(walk: &mut Walk, edit: &Edit, bytes: &[u8]) -> Option<Outcome> {
    walk.start(&[]);
    let result = walk.mask_integer(edit, from_twos_complement(bytes)?)?;
    walk.out.extend_from_slice(&result.to_be_bytes()[size_of::<i128>() - bytes.len()..]);
    Some(Outcome::Written)
}

impl Routes {
    fn mask<'t>(&mut self, walk: &mut Walk<'t>, part: Part, payload: &'t [u8]) -> Done<Option<Outcome>> {
        let Some(id) = payload.first_chunk() else { return Ok(None) };
        if let Some(route) = self.known.get(id).into_iter().flatten().find(|route| payload.starts_with(&route.head)) {
            return route.mask(walk, part, payload);
        }
        if self.count == MOST_ROUTES {
            return Ok(None);
        }
        let route: Route = serde_json::from_slice(&walk.host.route(part, payload)?).map_err(|_| Declined)?;
        let outcome = route.mask(walk, part, payload);
        if !route.head.is_empty() {
            self.known.entry(*id).or_default().push(route);
            self.count += 1;
        }
        outcome
    }
}

impl Route {
    fn mask<'t>(&self, walk: &mut Walk<'t>, part: Part, payload: &'t [u8]) -> Done<Option<Outcome>> {
        let body = payload.get(self.head.len()..).ok_or(Declined)?;
        if part == Part::Key && payload[0] == 0 && !matches!(self.body, Body::Python) {
            walk.context.key = payload.get(ID_BYTES..);
        }
        walk.context.roots[part as usize] = self.roots.map(|roots| (roots, body));
        walk.start(&self.prefix);
        match self.body {
            Body::Copy if self.head == self.prefix => return Ok(Some(Outcome::Unchanged)),
            Body::Copy => walk.out.extend_from_slice(body),
            Body::Avro(root) => avro::mask(walk, root, body)?,
            Body::Json(root) => json::mask(walk, root, body)?,
            Body::Protobuf(root) => protobuf::mask(walk, root, body)?,
            Body::Enveloped(place) => {
                json::mask_value(walk, place, body.strip_suffix(b"}").ok_or(Declined)?)?;
                walk.out.push(b'}');
            }
            Body::Python => return Ok(None),
        }
        Ok(Some(Outcome::Written))
    }
}
