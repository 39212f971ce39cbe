//! Finds out how each part of a record is to be read, and has it read.

use ahash::AHashMap;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use serde::Deserialize;

use super::leaves::Treatment;
use super::places::{PlaceId, parsed};
use super::reader::{At, Body, Reader};
use crate::python::{PythonHost, content};
use crate::table::{Declined, Done, require};

const MOST_ROUTES: usize = 4096;

/// How a key or a value is to be read.
#[derive(Clone, Copy, Deserialize)]
struct Route {
    /// Where its body starts, and where it ends if a window follows.
    start: usize,
    end: Option<usize>,
    keeps_window: bool,
    /// Its body is the payload of Connect's envelope, so a brace follows.
    is_enveloped: bool,
    body: Body,
    /// Of its schema.
    schema: u64,
    spot: u32,
    /// It holds for every payload with these first `start` bytes.
    is_lasting: bool,
}

#[derive(Deserialize)]
struct Payloads {
    /// For those that no framing starts like.
    unframed: Option<Route>,
    is_never_framed: bool,
    has_envelopes: bool,
    /// One of this size may only look framed.
    checked_size: Option<usize>,
    keeps_nothing: bool,
    #[serde(skip)]
    routes: AHashMap<[u8; 5], Vec<(Vec<u8>, Route)>>,
}

#[derive(Deserialize)]
pub struct Topic {
    parts: [Payloads; 2],
    headers: PlaceId,
    header_names: Treatment,
    /// They name a schema, so they are not compared.
    type_headers: Vec<String>,
    headers_for_python: Vec<String>,
}

impl Topic {
    pub fn read(&mut self, reader: &mut Reader, host: &PythonHost, [key, value, headers]: &[Bound<PyAny>; 3]) -> Done {
        let has_type_header = !headers.is_none() && self.read_headers(reader, headers)?;
        for (part, payload) in [key, value].into_iter().enumerate() {
            let (payloads, position) = (&mut self.parts[part], part as u64 * 4);
            let bytes = content(payload)?;
            if bytes.is_empty() {
                if payloads.keeps_nothing {
                    reader.fixed(position, 0, &[payload.is_none().into()]);
                }
                continue;
            }
            let route = match payloads.known_route(bytes).filter(|_| !has_type_header) {
                Some(route) => route,
                None => payloads.remember(bytes, parsed(host.ask("open", (part, payload, headers)))?),
            };
            let (inner, window) = bytes.split_at_checked(route.end.unwrap_or(bytes.len())).ok_or(Declined)?;
            let inner = if route.is_enveloped { inner.strip_suffix(b"}").ok_or(Declined)? } else { inner };
            if route.keeps_window {
                reader.fixed(position + 1, 0, window);
            }
            if route.spot != 0 {
                reader.fixed(position + 2, route.spot, &route.schema.to_le_bytes());
            }
            reader.body(route.body, position, inner.get(route.start..).ok_or(Declined)?)?;
        }
        require(!reader.leaves.may_spell_placeholder())
    }

    /// True if one of them names a schema.
    fn read_headers(&self, reader: &mut Reader, headers: &Bound<PyAny>) -> Done<bool> {
        let (mut position, mut has_type_header) = (8, false);
        for header in headers.cast_exact::<PyList>().map_err(|_| Declined)? {
            let (name, value): (Bound<PyString>, Bound<PyAny>) = header.extract().map_err(|_| Declined)?;
            let name = name.to_str().map_err(|_| Declined)?;
            require(!self.headers_for_python.iter().any(|known| known == name))?;
            if self.type_headers.iter().any(|known| known == name) {
                has_type_header = true;
            } else {
                reader.header(
                    At::root(self.headers, position),
                    self.header_names,
                    name.as_bytes(),
                    content(&value)?,
                )?;
                position += 1;
            }
        }
        Ok(has_type_header)
    }
}

impl Payloads {
    fn known_route(&self, payload: &[u8]) -> Option<Route> {
        let may_be_envelope = || self.has_envelopes && memchr::memmem::find(payload, b"\"payload\"").is_some();
        if (payload[0] > 1 || self.is_never_framed) && !may_be_envelope() {
            return self.unframed;
        }
        let known = self.routes.get(payload.first_chunk().filter(|_| Some(payload.len()) != self.checked_size)?)?;
        known.iter().find(|(head, _)| payload.starts_with(head)).map(|&(_, route)| route)
    }

    fn remember(&mut self, payload: &[u8], route: Route) -> Route {
        let may_add = route.is_lasting && self.routes.len() < MOST_ROUTES;
        if let (true, Some(&id), Some(head)) = (may_add, payload.first_chunk(), payload.get(..route.start)) {
            let known = self.routes.entry(id).or_default();
            if known.iter().all(|(other, _)| other != head) {
                known.push((head.into(), route));
            }
        }
        route
    }
}
